package engine

import (
	"context"
	"slices"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/engine/events"
	"github.com/snapfs-go/snapfs/internal/engine/gc"
	"github.com/snapfs-go/snapfs/internal/engine/history"
	"github.com/snapfs-go/snapfs/internal/engine/notes"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/engine/steps"
	"github.com/snapfs-go/snapfs/internal/engine/workspace"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// This file gives each of the engine's parts the little that it needs of the rest.

// connectParts makes the parts of which a store has one.
func (e *Engine) connectParts() {
	e.events = events.New()
	e.dirs = realdir.New(e.dir, e.store, e.trees, realdir.Host{
		Records:  func() []*record.Handle { return each(e, func(s *sandbox) *record.Handle { return s.rec }) },
		Places:   e.sandboxes.places,
		Resolve:  e.sandboxes.outsideMounts,
		Whole:    func(ctx context.Context, tree snapshot.Entry) error { return gc.CheckTree(ctx, e.store, e.trees, tree) },
		Imported: func(bytes int64) error { return e.gc.NoteImported(bytes) },
		Watcher:  e.watcher,
	})
	sets := func() []*containers.Set { return each(e, func(s *sandbox) *containers.Set { return s.containers }) }
	e.containers = containers.NewEngines(e.dir, sets, e.sandboxes.realPath)
	e.gc = gc.New(gc.Config{
		Store: e.store, Trees: e.trees, Dirs: e.dirs, Log: e.opts.Log, Sweep: e.containers.Sweep, Explain: explain,
		Settings: e.opts.Settings, Resolve: e.sandboxes.outsideMounts,
		Sandboxes: func() []gc.Sandbox { return each(e, func(s *sandbox) gc.Sandbox { return forGC{s} }) },
	})
	e.steps = steps.New(steps.Config{
		Dir: e.dir, Log: e.opts.Log, Closing: e.life.Done(), Explain: explain,
		Call: func(ctx context.Context, verb string, fn func(context.Context) error) error {
			_, err := call(ctx, e, verb, func(ctx context.Context) (api.Empty, error) { return api.Empty{}, fn(ctx) })
			return err
		},
	})
}

// each lists one part of every sandbox, trials included.
func each[T any](e *Engine, part func(*sandbox) T) (parts []T) {
	for _, s := range e.sandboxes.withTrials() {
		parts = append(parts, part(s))
	}
	return parts
}

// newSandbox makes a sandbox's parts from its record. It publishes nothing.
func (e *Engine) newSandbox(name string, st record.State, unreadable error) *sandbox {
	rec := record.New(e.dir, e.store, e.trees, name, st)
	s := &sandbox{e: e, name: name, rec: rec, unreadable: unreadable, op: make(chan struct{}, 1)}
	s.notes, s.events = notes.New(rec), e.events.NewSource(rec)
	s.paths = treePaths{rec: rec, sandboxes: e.sandboxes}
	s.history = history.New(rec, func() bool { return !s.work.Can().Ledger })
	s.quota = e.gc.NewQuota(e.life, forGC{s})
	s.work = workspace.New(rec, workspace.Env{
		Catalog: e.catalog, Dirs: e.dirs, Budget: e.budget, Log: e.opts.Log, Linked: e.opts.Linked,
		Explain: explain, HostPath: e.sandboxes.realPath, Enter: e.enterBackground, Fits: s.quota.Fits, Admit: s.quota.Admit,
		ClaimPath:     func(path string) (func(), error) { return e.sandboxes.reservePath(name, path) },
		Lock:          func() (context.Context, func(), error) { return e.life, s.unlock, s.lock(e.life) },
		BeforeUnmount: func(ctx context.Context) { s.containers.HaltBound(ctx) },
	})
	s.containers = e.containers.NewSet(rec, s.work, containers.Sandbox{
		Unreadable: unreadable, Lock: s.lockForChange, Unlock: s.unlock, Follow: s.paths.follow, ImportSource: s.importSource,
		Unmount: func(ctx context.Context) { s.work.SetProblem("unmount", s.unmount(ctx)) },
		StepRunsIn: func(key string) bool {
			return slices.ContainsFunc(e.steps.Open(rec), func(st *steps.Step) bool { return st.Container == key })
		},
	})
	return s
}

// forGC is a sandbox as package gc sees it.
type forGC struct{ s *sandbox }

func (g forGC) Record() *record.Handle                { return g.s.rec }
func (g forGC) Unreadable() error                     { return g.s.unreadable }
func (g forGC) HasLedger() bool                       { return g.s.work.Can().Ledger }
func (g forGC) Lock(ctx context.Context) error        { return g.s.lock(ctx) }
func (g forGC) Unlock()                               { g.s.unlock() }
func (g forGC) Unsaved() (int64, bool)                { return g.s.work.Unsaved() }
func (g forGC) RollbackPoint() int                    { return g.s.e.steps.RollbackPoint(g.s.rec) }
func (g forGC) Reload(ctx context.Context) gc.Sandbox { return forGC{g.s.reload(ctx)} }
func (g forGC) Revive(ctx context.Context)            { g.s.revive(ctx) }

// Save flushes no mappings: the quota asks while it serves a write to the mount,
// and a flush would wait for that write.
func (g forGC) Save(ctx context.Context) (snapshot.Entry, error) { return g.s.work.Save(ctx) }

func (g forGC) Live(tree func(snapshot.Entry), block func(cas.Hash)) error {
	trees, err := g.s.containers.Trees()
	for _, t := range trees {
		tree(t)
	}
	if checked := g.s.checked.Load(); checked != nil {
		tree(checked.Sandbox)
		tree(checked.Source)
	}
	g.s.previews.live(tree)
	g.s.work.Live(tree, block)
	return err
}

func (g forGC) OwnDir() string {
	if g.s.work.Can().OnDisk && g.s.work.Attached() && !g.s.rec.InPlace() {
		return g.s.rec.Path()
	}
	return ""
}

// forSteps returns the sandbox as package steps sees it.
func (s *sandbox) forSteps() steps.Sandbox {
	return steps.Sandbox{
		Record: s.rec, Lock: s.lockForChange, Unlock: s.unlock, Delegated: s.work.Can().SelfManaged,
		SaveUnsaved: s.work.SaveUnsaved, Checkpoint: s.checkpointStep,
		SaveContainer: s.containers.SaveContainer, ReadContainer: s.containers.ReadContainer,
		TakenBack:   s.history.TakenBack,
		AddComments: func(notice string, late func() bool) (string, error) { return deliverComments(s, notice, late) },
		Unsaved: func(ctx context.Context, paths []string) (bool, error) {
			present, err := s.work.Present(ctx)
			if err != nil {
				return false, err
			}
			return changeset.Differs(ctx, s.rec.Trees, s.rec.Head().Tree, present, paths)
		},
	}
}
