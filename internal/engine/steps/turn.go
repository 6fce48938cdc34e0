package steps

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// prompted begins a session's next turn, and returns what the agent must be told.
// A turn gets its number only with its first step, so a prompt that is reported
// twice still makes one turn. The caller holds the sandbox's lock.
func (t *Table) prompted(ctx context.Context, s Sandbox, req api.HookRequest) (notice string) {
	log := t.sessionsOf(s.Record)
	current := log.get(req.Session)
	saveErr := t.saveBackground(ctx, s, current)
	head := s.Record.Head().Number

	if current.Turn == "" {
		// A resumed conversation may have a new id, so it hears what no other has heard.
		told, found := log.lastTold()
		if !found {
			told = head
		}
		current.Told = told
	}
	paths, noticeErr := s.TakenBack(ctx, current.Told)
	if len(paths) > 0 {
		notice = "snapfs: since your last turn, the user restored these files or took back changes to them:" +
			phrase.Paths(paths) + "\nThey may not be as you remember them. Read them again before you rely on them."
	}
	// An agent that has stopped waiting does not get the notice, so it is due again.
	late := func() bool { return overdue(req.Deadline) }
	notice, commentsErr := s.AddComments(notice, late)
	if noticeErr == nil && !late() {
		current.Told = head
	}

	var settingsErr error
	if !req.Continues || current.Turn == "" {
		current.Agent, current.Turn, current.Began = req.Agent, rand.Text(), head
		current.Prompt, settingsErr = promptToKeep(req)
	}
	t.logFailure(req, errors.Join(saveErr, noticeErr, commentsErr, settingsErr, log.put(current)))
	return notice
}

// promptToKeep returns the prompt, unless the user's settings forbid keeping it or
// cannot be read.
func promptToKeep(req api.HookRequest) (string, error) {
	user, err := settings.LoadUser(string(req.Config))
	if err != nil {
		return "", fmt.Errorf("the prompt was not recorded: %w", err)
	}
	if user.OmitPrompts {
		return "", nil
	}
	return req.Prompt, nil
}

// turn returns the turn that the step is to be recorded in, or nil if its session has
// had no prompt. The caller holds the sandbox's lock.
func (st *Step) turn(ctx context.Context) *snapshot.Turn {
	rec, s := st.Sandbox.Record, st.session
	if s.Turn == "" {
		return nil
	}
	// Turns are numbered in the order of their first steps.
	highest := 0
	for c, err := range rec.Trees.History(rec.Head()) {
		if err != nil {
			// The step must be recorded all the same.
			notify.Notef(ctx, "warning: the step belongs to no turn: %v", err)
			return nil
		}
		if turn := c.Turn(); turn != nil {
			if turn.ID == s.Turn {
				return &snapshot.Turn{Number: turn.Number, ID: s.Turn, Agent: s.Agent}
			}
			if turn.Opens {
				highest = max(highest, turn.Number)
			}
		}
		if highest > 0 && c.Number <= s.Began {
			break
		}
	}
	return &snapshot.Turn{Number: highest + 1, ID: s.Turn, Agent: s.Agent, Opens: true}
}
