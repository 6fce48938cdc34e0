package steps

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/snapfs-go/snapfs/internal/engine/record"
)

// promptsDir, in the store, holds a file for each sandbox in which an agent was
// prompted. Prompts stay out of the history so that a push never carries them.
const promptsDir = "prompts"

// session is what is known of one conversation with an agent in one sandbox. It
// outlives the daemon, which may stop between two calls of a turn.
type session struct {
	ID    string `json:"session"`
	Agent string `json:"agent"`
	// Turn is the id of its newest turn, and Began the head at that turn's prompt.
	Turn   string `json:"turn,omitempty"`
	Prompt string `json:"prompt,omitempty"`
	Began  int    `json:"began"`
	// Told is the checkpoint up to which the agent has heard of undos and restores.
	Told int `json:"told"`
	// Background lists the commands that may still be running, oldest first.
	Background []backgroundCall `json:"background,omitempty"`
}

// sessionLog is a sandbox's file of sessions, with one JSON object a line. Each
// change to a session is appended, so its last line is its present state.
type sessionLog struct {
	path string

	mu       sync.Mutex // guards the fields below
	sessions map[string]session
	// prompts has the prompt of every turn, by the turn's id.
	prompts map[string]string
}

func sessionLogPath(rec *record.Handle) string { return filepath.Join(rec.Dir, promptsDir, rec.ID()) }

// sessionsOf returns a sandbox's log, which it reads at the first use.
func (t *Table) sessionsOf(rec *record.Handle) *sessionLog {
	path := sessionLogPath(rec)
	t.mu.Lock()
	log := t.sessionLogs[path]
	if log == nil {
		log = &sessionLog{path: path}
		t.sessionLogs[path] = log
	}
	t.mu.Unlock()
	if err := log.load(); err != nil {
		t.cfg.Log.Error("cannot read the prompts", "sandbox", rec.Name, "error", err)
	}
	return log
}

func (l *sessionLog) load() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sessions != nil {
		return nil
	}
	l.sessions, l.prompts = map[string]session{}, map[string]string{}
	data, err := os.ReadFile(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for line := range bytes.Lines(data) {
		// The file is not synced, so a power cut may have torn a line.
		var s session
		if json.Unmarshal(line, &s) == nil {
			l.sessions[s.ID], l.prompts[s.Turn] = s, s.Prompt
		}
	}
	return err
}

// get returns a session. One that is new has no turn.
func (l *sessionLog) get(id string) session {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.sessions[id]
	s.ID = id
	return s
}

// put records a session's new state. It holds in memory even if it cannot be written.
func (l *sessionLog) put(s session) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sessions[s.ID], l.prompts[s.Turn] = s, s.Prompt
	line, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	// The line end comes first, so that a torn line does not spoil the next.
	_, err = f.Write(append([]byte("\n"), line...))
	return errors.Join(err, f.Close())
}

// lastTold returns the newest checkpoint that any session has been told of. It
// reports false if no agent has been prompted yet.
func (l *sessionLog) lastTold() (number int, found bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.sessions {
		if s.Turn != "" {
			number, found = max(number, s.Told), true
		}
	}
	return number, found
}

// Prompt returns the prompt of the turn with that id, or "" if it was not kept.
func (t *Table) Prompt(rec *record.Handle, turn string) string {
	log := t.sessionsOf(rec)
	log.mu.Lock()
	defer log.mu.Unlock()
	return log.prompts[turn]
}

// DeletePrompts deletes the prompts of a sandbox that is being removed.
func (t *Table) DeletePrompts(rec *record.Handle) error {
	path := sessionLogPath(rec)
	t.mu.Lock()
	delete(t.sessionLogs, path)
	t.mu.Unlock()
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
