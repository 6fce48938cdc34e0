package steps

import (
	"context"
	"errors"
	"slices"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// A command that goes on after its call has ended changes files between calls, as
// the user does. Nothing tells the two apart. So those changes never become a step,
// which "undo" would take by default, but a checkpoint that names the command.

// maxBackground is how many of a session's background commands are remembered.
const maxBackground = 8

// backgroundCall is a call whose command may still be running.
type backgroundCall struct {
	Call    string `json:"call"`
	Message string `json:"message"`
	// Turn is the number of the turn that started it, if any.
	Turn int `json:"turn,omitempty"`
}

// addBackground remembers that the command of a step, which c recorded, goes on.
func (t *Table) addBackground(st *Step, c *snapshot.Checkpoint) error {
	call := backgroundCall{Call: st.call.Call, Message: st.message}
	if turn := c.Turn(); turn != nil {
		call.Turn = turn.Number
	}
	log := t.sessionsOf(st.Sandbox.Record)
	s := log.get(st.call.Session)
	kept := s.Background[max(0, len(s.Background)+1-maxBackground):]
	s.Background = append(slices.Clone(kept), call)
	t.watchBackground(st.Sandbox, s)
	return log.put(s)
}

// watchBackground notes where a session has background commands, for the events that
// name no sandbox.
func (t *Table) watchBackground(sandbox Sandbox, s session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(s.Background) == 0 {
		delete(t.backgroundIn, s.ID)
	} else {
		t.backgroundIn[s.ID] = sandbox
	}
}

// saveBackground saves unsaved changes under the name of the session's newest background
// command, if it has one. The caller holds the sandbox's lock.
func (t *Table) saveBackground(ctx context.Context, sandbox Sandbox, s session) error {
	// While a step is open, the changes are that step's.
	if len(s.Background) == 0 || len(t.Open(sandbox.Record)) > 0 {
		return nil
	}
	t.watchBackground(sandbox, s)
	if err := saveAsBackground(ctx, sandbox, s); err != nil {
		return err
	}
	return sandbox.Record.Store.Sync()
}

func saveAsBackground(ctx context.Context, sandbox Sandbox, s session) error {
	unsaved, err := sandbox.Unsaved(ctx, nil)
	if err != nil || !unsaved {
		return err
	}
	newest := s.Background[len(s.Background)-1]
	_, err = sandbox.Checkpoint(ctx, snapshot.KindAuto, func(c *snapshot.Checkpoint) {
		c.Message, c.BackgroundOf = "background or your edits: "+newest.Message, newest.Turn
	})
	return err
}

// replied saves what a session's background commands have changed when the agent has
// finished its answer. If the session has ended, it forgets them.
func (t *Table) replied(ctx context.Context, req api.HookRequest) error {
	t.mu.Lock()
	sandbox, found := t.backgroundIn[req.Session]
	delete(t.backgroundIn, req.Session)
	t.mu.Unlock()
	if !found || sandbox.Record.Gone() {
		return nil
	}
	if err := sandbox.Lock(ctx); err != nil {
		return err
	}
	defer sandbox.Unlock()
	s := t.sessionsOf(sandbox.Record).get(req.Session)
	if req.Event == api.HookQuit {
		return t.endBackground(ctx, sandbox, s, func(backgroundCall) bool { return true })
	}
	return t.saveBackground(ctx, sandbox, s)
}

// endBackground saves the last changes of the background commands that have ended, and
// forgets those commands. The caller holds the sandbox's lock.
func (t *Table) endBackground(ctx context.Context, sandbox Sandbox, s session, ended func(backgroundCall) bool) error {
	err := t.saveBackground(ctx, sandbox, s)
	s.Background = slices.DeleteFunc(slices.Clone(s.Background), ended)
	t.watchBackground(sandbox, s)
	return errors.Join(err, t.sessionsOf(sandbox.Record).put(s))
}
