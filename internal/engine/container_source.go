package engine

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/run/routing"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// isContainer reports whether the source is a container, with no workspace.
func (set setup) isContainer() bool {
	return strings.HasPrefix(string(set.Source), string(routing.Container)+":")
}

func (s *sandbox) isContainer() bool { return s.now().isContainer() }

// hasDirectory fails for a call that needs a workspace.
func (s *sandbox) hasDirectory() error {
	if !s.isContainer() {
		return nil
	}
	return api.Errorf(api.ErrUnsupported, "the sandbox %s is the container itself, whose changes are in place already\n"+
		"\"snapfs checkpoint\" makes an image of them, and \"snapfs rollback\" takes them back.", s.name)
}

// createOfContainer makes a sandbox of the user's container alone.
func (e *Engine) createOfContainer(ctx context.Context, req api.CreateRequest) (*sandbox, error) {
	env, err := routing.Parse(string(req.Source))
	if err != nil {
		return nil, api.Errorf(api.ErrInvalid, "%w", err)
	}
	if req.Dir != "" || req.In != "" || req.Network != "" || len(req.Exclude) > 0 || req.AllowOther || req.Strategy != "" && req.Strategy != strategy.Snapshot {
		return nil, api.Errorf(api.ErrInvalid, "a container has no directory, and takes none of DIR, --in, --network, --strategy, --exclude and --allow-other")
	}
	r := resource{stem: names.After(env.Name), setup: setup{
		Source: req.Source, Strategy: strategy.Snapshot, Type: settings.TypeContainer, ResourceID: cmp.Or(req.ResourceID, env.Name),
		Execution: execution{In: env.String()},
	}}
	s, err := e.establish(ctx, req.Name, req.Cwd, "", r, func() (origin, error) {
		return origin{first: snapshot.Checkpoint{Tree: emptyTree, Base: emptyTree}}, nil
	})
	if err != nil {
		return nil, err
	}
	if err := s.lock(context.WithoutCancel(ctx)); err != nil {
		return nil, err
	}
	defer s.unlock()
	first := *s.head()
	if _, _, err = s.prepareEnvironment(ctx, &req.Execution, ""); err == nil {
		first.Containers, err = s.containersNow(ctx, survey{})
	}
	if err == nil {
		err = s.restart(first)
	}
	if err != nil {
		return nil, errors.Join(err, s.destroy(context.WithoutCancel(ctx), true))
	}
	return s, nil
}

// noSpace is the workspace of a sandbox that has none.
type noSpace struct {
	elsewhere
	s *sandbox
}

func (noSpace) create(context.Context, bool) error          { return nil }
func (noSpace) discard(context.Context) error               { return nil }
func (noSpace) attach(context.Context) error                { return nil }
func (noSpace) detach(context.Context) error                { return nil }
func (n noSpace) attached() bool                            { return n.s.now().Mounted }
func (noSpace) isMount() bool                               { return false }
func (noSpace) cut(context.Context) (snapshot.Entry, error) { return emptyTree, nil }

func (noSpace) hold(ctx context.Context) (context.Context, func(), error) { return ctx, func() {}, nil }

func (n noSpace) replace(_ context.Context, plan func(snapshot.Entry) (transition, error)) error {
	t, err := plan(emptyTree)
	if err != nil {
		return err
	}
	if t.tree != emptyTree {
		return n.s.hasDirectory()
	}
	return n.s.amend(func(st *state) { st.head = t.after })
}
