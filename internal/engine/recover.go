package engine

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/strategy"
)

// loadSandboxes loads every sandbox and brings it to where its last owner left it.
// A failure becomes that sandbox's problem, and does not stop the others.
func (e *Engine) loadSandboxes() {
	scratch := filepath.Join(e.dir, record.ScratchDir)
	err := os.RemoveAll(scratch)
	if err == nil {
		err = os.Mkdir(scratch, 0o700)
	}
	if err != nil {
		e.opts.Log.Error("cannot prepare scratch space", "error", err)
	}
	for ref, h := range e.store.Refs(record.Refs) {
		e.load(strings.TrimPrefix(ref, record.Refs), h)
	}
	// Dead mounts go first: one may lie in a source that a landing writes to.
	for _, s := range e.sandboxes.withTrials() {
		if s.rec.State().Mounted && s.work.IsMount() {
			if err := fusefs.ClearDead(s.rec.Path()); err != nil {
				s.work.SetProblem("clear the dead mount", err)
			}
		}
	}
	for _, s := range e.sandboxes.withTrials() {
		if s.unreadable == nil {
			s.revive(e.life)
		}
	}
}

// load registers the sandbox that a record describes, as far as that can be read.
func (e *Engine) load(name string, h cas.Hash) *sandbox {
	st, err := record.Load(e.store, e.trees, h)
	if err != nil {
		st.Work, st.Landing, st.Strategy = record.EmptyTree, nil, cmp.Or(st.Strategy, strategy.Snapshot)
	}
	s := e.newSandbox(name, st, err)
	s.unreadable = cmp.Or(err, adaptToStore(s))
	s.work.SetProblem("read the sandbox", s.unreadable)
	if s.unreadable == nil {
		loadTags(s)
	}
	e.sandboxes.add(s)
	s.events.Start()
	return s
}

// reload replaces a sandbox that could not be read, after a repair.
func (s *sandbox) reload(ctx context.Context) *sandbox {
	if s.lock(ctx) != nil {
		return s
	}
	defer s.unlock()
	h, _ := s.e.store.Ref(record.Refs + s.name)
	s.rec.Retire()
	s.work.Close()
	return s.e.load(s.name, h)
}

// revive finishes what was interrupted, and mounts the sandbox again if it was mounted.
func (s *sandbox) revive(ctx context.Context) {
	if s.lock(ctx) != nil {
		return
	}
	defer s.unlock()
	// A record that may be out of date must not be acted on.
	doubt := s.e.store.Doubt()
	s.work.SetProblem("bring the sandbox back", doubt)
	if doubt != nil {
		return
	}
	if s.rec.State().Trial {
		s.work.SetProblem("clear away the throw-away fork", discardTrial(ctx, s))
		return
	}
	if s.rec.State().Incomplete {
		s.work.SetProblem("clear away the sandbox", s.clearAway(ctx, removal{}))
		return
	}
	if err := s.rec.CatchUp(); err != nil {
		s.e.opts.Log.Error("cannot record which store holds the sandbox", "sandbox", s.name, "error", err)
	}
	s.work.Recover(ctx)
	if err := s.resumeLanding(ctx); err != nil {
		s.work.SetProblem("recover", err)
	}
}
