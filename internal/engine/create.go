package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/engine/workspace"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/run/routing"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// Create makes a sandbox of a source and mounts it.
func (e *Engine) Create(ctx context.Context, req api.CreateRequest) (api.Sandbox, error) {
	verb := "make a sandbox"
	if e.sandboxes.scheme(req) == "" { // an address may hold a password
		verb += " of " + phrase.Quote(string(req.Source))
	}
	return call(ctx, e, verb, func(ctx context.Context) (api.Sandbox, error) {
		s, err := e.create(ctx, req)
		if err != nil {
			return api.Sandbox{}, err
		}
		if !s.rec.InPlace() {
			warnOfEscapes(ctx, s)
		}
		return s.describe(), nil
	})
}

// blueprint says how a new sandbox is to be made.
type blueprint struct {
	record.Setup
	// address is the source as a strategy takes it. It may hold a password.
	address string
	// name is the sandbox's. If it is "", the first free one of stem, stem-2, ... is taken.
	name, stem string
	// dir is where the user wants it, if anywhere. It may be relative to cwd.
	cwd, dir api.Text
	// trial makes it a throw-away fork.
	trial bool
}

// origin is what a new sandbox starts from.
type origin struct {
	first   snapshot.Checkpoint
	lastIno uint64
	// exact says that the sandbox must hold just first.Tree, and keep first.Base.
	// Otherwise whatever its strategy makes of that tree becomes the base.
	exact bool
	// pulled, if set, is the head of a history that stands in place of first.
	pulled       *snapshot.Checkpoint
	prunedBefore int
}

func (e *Engine) create(ctx context.Context, req api.CreateRequest) (*sandbox, error) {
	if e.sandboxes.scheme(req) == string(routing.Container) {
		return e.createOfContainer(ctx, req)
	}
	b, err := e.identify(ctx, req)
	if err != nil {
		return nil, err
	}
	opened, err := containers.PlanExecution(&b.Setup, req)
	if err != nil {
		return nil, err
	}
	s, err := e.establish(ctx, b, e.fromSource(ctx, b))
	if opened && errors.Is(err, fusefs.ErrUnavailable) {
		// This machine lets no other user into a mount. The sandbox is usable on the
		// host all the same, and the devcontainer will say what it lacks.
		b.AllowOther = false
		return e.establish(ctx, b, e.fromSource(ctx, b))
	}
	if opened && err == nil {
		notify.Notef(ctx, "for its devcontainer, the sandbox is open to other users as far as the files' permissions go")
	}
	return s, err
}

// fromSource starts a sandbox with its source's files, if the engine is to hold them.
func (e *Engine) fromSource(ctx context.Context, b blueprint) func(home string) (origin, error) {
	return func(home string) (from origin, err error) {
		if can := e.catalog.Can(b.Setup); can.SelfManaged || can.NoFiles {
			return origin{first: snapshot.Checkpoint{Tree: record.EmptyTree, Base: record.EmptyTree}}, nil
		}
		source, err := e.dirs.LockSource(ctx, b.Setup, home)
		if err != nil {
			return from, err
		}
		defer source.Unlock()
		tree, err := source.Import(ctx, b.Filter)
		if err != nil {
			return from, err
		}
		if cut := source.CutPointers(); len(cut) > 0 {
			notify.Notef(ctx, "warning: these are left out, since git would follow them to a repository outside the sandbox:%s", phrase.Paths(cut))
		}
		// A custom driver may copy the source itself, with the real paths in git's files.
		exact := source.ViewDiffers() && strategy.RegisteredDrivers()[b.Strategy] != nil
		return origin{first: snapshot.Checkpoint{Tree: tree, Base: tree}, exact: exact}, nil
	}
}

// establish makes a sandbox from what start returns, once its name and its place
// are reserved. start is told the place. If it fails, nothing of the sandbox is left.
func (e *Engine) establish(ctx context.Context, b blueprint, start func(home string) (origin, error)) (s *sandbox, err error) {
	can := e.catalog.Can(b.Setup)
	if !can.Placed && b.dir != "" {
		return nil, api.Errorf(api.ErrInvalid, "the strategy %s chooses the sandbox's place itself\nLeave out DIR.", b.Strategy)
	}
	path, err := e.sandboxes.wantedDir(b.cwd, b.dir, string(b.Source))
	if err != nil {
		return nil, err
	}
	reserved, release, err := e.sandboxes.reserveNew(reservation{b.name, path}, b.stem, can.Placed)
	if err != nil {
		return nil, err
	}
	defer release()

	var place record.Place
	if can.InSource {
		place.Path = b.Source
	} else if can.Placed {
		if place, err = realdir.TakeEmpty(record.Place{Path: api.Text(reserved.path)}); err != nil {
			return nil, err
		}
	}
	defer func() {
		if err != nil {
			realdir.Vacate(place)
		}
	}()
	from, err := start(string(place.Path))
	if err != nil {
		return nil, err
	}
	if can.Placed {
		// An import takes time, in which the directory may have been put to use.
		if place, err = realdir.TakeEmpty(place); err != nil {
			return nil, err
		}
	}
	st, err := from.state(e.trees)
	if err != nil {
		return nil, err
	}
	if from.pulled != nil {
		if b.OwnGit, err = hasOwnGit(e.trees, from.pulled.Base); err != nil {
			return nil, err
		}
	}
	// A sandbox that lies wholly in the store is complete as soon as its record is.
	st.Setup, st.Place, st.Store, st.Incomplete = b.Setup, place, realdir.HomeAt(e.dir), !can.InStore
	st.Trial = b.trial
	s = e.newSandbox(reserved.name, st, nil)
	// Commands suggested by notes name the new sandbox. Those in an error do not, since it is then gone.
	return s, s.open(notify.Rewording(ctx, advice.Scope{Sandbox: s.name}.Complete), b.address, from.exact)
}

// state returns the history and the working tree of a sandbox that starts here.
func (o origin) state(trees *snapshot.Store) (st record.State, err error) {
	st.Created, st.LastIno = time.Now(), o.lastIno
	if o.pulled != nil {
		st.Head, st.PrunedBefore, st.Pulled = o.pulled, o.prunedBefore, record.Pulled{}.With(0, o.pulled.Number)
	} else {
		o.first.Kind, o.first.Time = snapshot.KindCreate, st.Created
		if st.Head, err = trees.Append(nil, o.first); err != nil {
			return st, err
		}
		st.Created = st.Head.Time
	}
	st.Work = st.Head.Tree
	return st, nil
}

// open publishes a new sandbox and makes its workspace.
func (s *sandbox) open(ctx context.Context, address string, exact bool) (err error) {
	if err := s.lock(ctx); err != nil {
		s.work.Close()
		return err
	}
	defer s.unlock()
	s.e.sandboxes.add(s)
	defer func() {
		if err != nil {
			err = errors.Join(err, s.clearAway(context.WithoutCancel(ctx), removal{force: true}))
			return
		}
		s.events.Start()
	}()
	// The record comes first, so that a crash leaves nothing that nobody knows of.
	if err := s.rec.Update(func(st *record.State) { st.Mounted = true }); err != nil {
		return err
	}
	if err := s.work.Create(ctx, address, exact); err != nil || !s.rec.State().Incomplete {
		return err
	}
	return s.rec.Update(func(st *record.State) { st.Incomplete = false })
}

// createOfContainer makes a sandbox of the user's container alone.
func (e *Engine) createOfContainer(ctx context.Context, req api.CreateRequest) (s *sandbox, err error) {
	env, err := routing.Parse(string(req.Source))
	if err != nil {
		return nil, api.Errorf(api.ErrInvalid, "%w", err)
	}
	otherStrategy := req.Strategy != "" && req.Strategy != strategy.Snapshot
	if req.Dir != "" || req.In != "" || req.Network != "" || len(req.Exclude) > 0 || req.AllowOther || otherStrategy {
		return nil, api.Errorf(api.ErrInvalid,
			"a container has no directory, and takes none of DIR, --in, --network, --strategy, --exclude and --allow-other")
	}
	b := blueprint{name: req.Name, stem: names.After(env.Name), Setup: record.Setup{
		Source: req.Source, Strategy: strategy.Snapshot, Type: settings.TypeContainer, ResourceID: cmp.Or(req.ResourceID, env.Name),
		Execution: record.Execution{In: env.String()}, Settings: req.Config,
	}}
	if s, err = e.establish(ctx, b, e.fromSource(ctx, b)); err != nil {
		return nil, err
	}
	if err := s.lock(context.WithoutCancel(ctx)); err != nil {
		return nil, err
	}
	defer s.unlock()
	defer func() {
		if err != nil {
			err = errors.Join(err, s.destroy(context.WithoutCancel(ctx), removal{force: true}))
		}
	}()
	if _, _, err := s.containers.Prepare(ctx, &req.Execution, ""); err != nil {
		return s, err
	}
	first := *s.rec.Head()
	if first.Containers, err = s.containers.States(ctx); err != nil {
		return s, err
	}
	return s, workspace.Restart(s.rec, first)
}
