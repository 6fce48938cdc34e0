package engine

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/strategy"
)

// Directories in the store.
const (
	mountsDir  = "mnt"  // the default places of sandboxes
	privateDir = "work" // what strategies keep for each sandbox
	scratchDir = "tmp"  // emptied at each start
)

// recover loads every sandbox and brings it to where it was. One that fails
// keeps its problem to itself.
func (e *Engine) recover() {
	scratch := filepath.Join(e.dir, scratchDir)
	err := os.RemoveAll(scratch)
	if err == nil {
		err = os.Mkdir(scratch, 0o700)
	}
	if err != nil {
		e.opts.Log.Error("cannot prepare scratch space", "error", err)
	}
	for ref, h := range e.store.Refs(sandboxRefs) {
		e.load(strings.TrimPrefix(ref, sandboxRefs), h)
	}
	// Dead mounts go first: one may lie in a source that a landing writes to.
	for _, s := range e.all() {
		if s.now().Mounted && s.space.isMount() {
			if err := fusefs.ClearDead(s.path()); err != nil {
				s.setProblem("clear the dead mount", err)
			}
		}
	}
	for _, s := range e.all() {
		if s.unreadable == nil {
			s.revive(e.life)
		}
	}
}

// load makes the sandbox that a record describes, as far as that can be read.
func (e *Engine) load(name string, h cas.Hash) *sandbox {
	st, err := e.loadState(h)
	if err != nil {
		st.Work, st.Landing, st.Strategy = emptyTree, nil, cmp.Or(st.Strategy, strategy.Snapshot)
	}
	s := e.newSandbox(name, st)
	err = cmp.Or(err, s.rehome())
	s.unreadable = err
	s.setProblem("read the sandbox", err)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sandboxes[name] = s
	return s
}

func (s *sandbox) revive(ctx context.Context) {
	if s.lock(ctx) != nil {
		return
	}
	defer s.unlock()
	// A record that may be out of date must not be acted on.
	if s.setProblem("bring the sandbox back", s.e.store.Doubt()); s.e.store.Doubt() != nil {
		return
	}
	if s.now().Doomed {
		s.setProblem("clear away the sandbox", s.clearAway(ctx, false))
		return
	}
	if err := s.catchUpRecord(); err != nil {
		s.e.opts.Log.Error("cannot record which store holds the sandbox", "sandbox", s.name, "error", err)
	}
	if s.now().Mounted && s.space.isMount() && !s.space.attached() {
		s.setProblem("mount the sandbox again", s.mountAgain(ctx))
	}
	if s.now().Strategy == strategy.TransactionRollback {
		_, _ = s.delegate().diff(ctx) // finds it lost, with its last owner's connection
	}
	if err := s.resume(ctx); err != nil {
		s.setProblem("recover", err)
	}
}

// catchUpRecord stores the sandbox's state if its record lags.
func (s *sandbox) catchUpRecord() error {
	s.pub.Lock()
	behind := s.behind
	s.pub.Unlock()
	if !behind {
		return nil
	}
	return s.amend(func(*state) {})
}

func (s *sandbox) mountAgain(ctx context.Context) error {
	if err := fusefs.ClearDead(s.path()); err != nil {
		return err
	}
	return s.attachAt(ctx, s.path())
}
