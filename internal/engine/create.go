package engine

import (
	"context"
	"errors"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/run/routing"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/workdir"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// Create makes a sandbox of a source and mounts it.
func (e *Engine) Create(ctx context.Context, req api.CreateRequest) (api.Sandbox, error) {
	verb := "make a sandbox"
	if e.scheme(req) == "" { // an address may hold a password
		verb += " of " + phrase.Quote(string(req.Source))
	}
	return call(ctx, e, verb, func(ctx context.Context) (api.Sandbox, error) {
		s, err := e.create(ctx, req)
		if err != nil {
			return api.Sandbox{}, err
		}
		if !s.inPlace() {
			s.warnOfEscapes(ctx)
		}
		return s.describe(), nil
	})
}

func (e *Engine) create(ctx context.Context, req api.CreateRequest) (*sandbox, error) {
	if e.scheme(req) == string(routing.Container) {
		return e.createOfContainer(ctx, req)
	}
	r, err := e.identify(ctx, req)
	if err != nil {
		return nil, err
	}
	return e.establishFor(ctx, req, r, func() (from origin, err error) {
		tree := emptyTree
		if !e.delegates(r.Strategy) {
			tree, err = e.importDir(ctx, r.address, r.Exclude)
		}
		return origin{first: snapshot.Checkpoint{Tree: tree, Base: tree}}, err
	})
}

// delegates reports whether a strategy keeps its sandboxes' state itself.
func (e *Engine) delegates(name string) bool {
	b, ok := e.catalog.builtIn(name)
	return !ok || b.impl != nil
}

// origin is what a new sandbox starts from.
type origin struct {
	first   snapshot.Checkpoint
	lastIno uint64
	// exact says that the sandbox must hold just first.Tree, over first.Base.
	exact bool
	// pulled, if set, ends a history that stands in place of first.
	pulled  *snapshot.Checkpoint
	givenUp int
}

// establish makes a sandbox from what start returns. If it fails, nothing of
// the sandbox is left.
func (e *Engine) establish(ctx context.Context, name string, cwd, dir api.Text, r resource, start func() (origin, error)) (s *sandbox, err error) {
	c, where, err := e.settle(name, cwd, dir, r)
	if err != nil {
		return nil, err
	}
	defer e.release(c)
	// Only notes are aimed at the new sandbox: after an error it does not exist.
	ctx, _ = advising(ctx, advice.Scope{Sandbox: c.name})
	defer func() {
		if err != nil {
			where.Vacate()
		}
	}()
	from, err := start()
	if err != nil {
		return nil, err
	}
	if c.path != "" {
		// An import takes time, in which the directory may have been put to use.
		if where, err = where.TakeEmpty(); err != nil {
			return nil, err
		}
	}
	from.first.Kind, from.first.Time = snapshot.KindCreate, time.Now()
	head := from.pulled
	if head == nil {
		if head, err = e.trees.Append(nil, from.first); err != nil {
			return nil, err
		}
	}
	// A view is whole as soon as its record is. The others are made on disk, and
	// what a crash leaves of that is cleared away.
	rec := record{
		setup: r.setup, place: where, Store: workdir.HomeAt(e.dir),
		Created: head.Time, Work: head.Tree, LastIno: from.lastIno, Doomed: r.Strategy != strategy.Snapshot,
	}
	if from.pulled != nil {
		rec.Created, rec.GivenUp, rec.Pulled = from.first.Time, from.givenUp, imports{}.with(0, head.Number)
	}
	s = e.newSandbox(c.name, state{rec, head})
	s.secretSource = r.address
	return s, s.open(ctx, from.exact)
}

// settle finds a new sandbox its name and its place.
func (e *Engine) settle(name string, cwd, dir api.Text, r resource) (*claim, place, error) {
	placed := r.Strategy != strategy.None && !r.isContainer() && !e.delegates(r.Strategy)
	if !placed && dir != "" {
		return nil, place{}, api.Errorf(api.ErrInvalid, "the strategy %s chooses the sandbox's place itself\nLeave out DIR.", r.Strategy)
	}
	path, err := e.wantedDir(cwd, dir, string(r.Source))
	if err != nil {
		return nil, place{}, err
	}
	c, err := e.claimNew(name, r.stem, path, placed)
	if err != nil {
		return nil, place{}, err
	}
	var where place
	if placed {
		if where, err = (place{Path: api.Text(c.path)}).TakeEmpty(); err != nil {
			e.release(c)
		}
	} else if r.Strategy == strategy.None {
		where.Path = r.Source
	}
	return c, where, err
}

// open publishes a new sandbox and makes its view.
func (s *sandbox) open(ctx context.Context, exact bool) error {
	if err := s.lock(ctx); err != nil {
		s.space.close()
		return err
	}
	defer s.unlock()
	s.e.mu.Lock()
	s.e.sandboxes[s.name] = s
	s.e.mu.Unlock()
	// Recorded first, so that a crash leaves nothing that nobody knows of.
	err := s.amend(func(st *state) { st.Mounted = true })
	if err == nil {
		err = s.space.create(ctx, exact)
	}
	if err == nil && s.now().Doomed {
		err = s.amend(func(st *state) { st.Doomed = false })
	}
	if err != nil {
		return errors.Join(err, s.clearAway(context.WithoutCancel(ctx), true))
	}
	return nil
}

// restart replaces the first checkpoint of a sandbox that is being made.
func (s *sandbox) restart(first snapshot.Checkpoint) error {
	head, err := s.trees.Append(nil, first)
	if err != nil {
		return err
	}
	return s.amend(func(st *state) { st.head, st.Work = head, head.Tree })
}
