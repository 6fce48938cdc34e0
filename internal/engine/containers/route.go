package containers

import (
	"cmp"
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/engine/containers/devcontainer"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/run/routing"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// route is where a command is to run.
type route struct {
	env   routing.Environment
	level routing.Level
	// config is set for a devcontainer.
	config *devcontainer.Config
}

// key tells the route's container from the sandbox's others.
func (r route) key() string {
	if r.config != nil && r.config.Folder != "" {
		return r.env.String() + ":" + phrase.Quote(r.config.Folder)
	}
	return r.env.String()
}

// PlanExecution gives a new sandbox its setting, and what a devcontainer needs if
// it would use one. It reports whether it has opened the mount to others for that.
func PlanExecution(setup *record.Setup, req api.CreateRequest) (opened bool, err error) {
	var wishes routing.Wishes
	if wishes.Sandbox, err = routing.ParseSetting(req.In, req.Priority); err != nil {
		return false, api.Errorf(api.ErrInvalid, "%w", err)
	}
	if req.Priority != "" && req.In == "" {
		return false, api.Errorf(api.ErrInvalid, "--priority means something only with --in")
	}
	setup.Execution = record.Execution{In: req.In, Priority: req.Priority, Network: req.Network}
	source := string(setup.Source)
	if !filepath.IsAbs(source) {
		return false, nil
	}
	wishes.Project, _ = projectSetting(source) // A fault in the settings has been reported by now.
	wishes.Devcontainer = devcontainer.InDir(source)
	if env, _ := routing.Choose(wishes); env.Kind != routing.Devcontainer {
		return false, nil
	}
	if req.Strategy == "" && req.Type == "" && fusefs.Available() == nil {
		setup.Strategy, setup.Plugin = strategy.Snapshot, nil
	}
	opened = setup.Strategy == strategy.Snapshot && !setup.AllowOther
	setup.AllowOther = setup.AllowOther || opened
	return opened, nil
}

func projectSetting(source string) (routing.Setting, error) {
	project, err := settings.LoadProject(source)
	if err != nil {
		return routing.Setting{}, err
	}
	return routing.ParseSetting(project.Environment, project.Priority)
}

// route chooses the environment of a command that runs in dir and asks for in.
func (s *Set) route(ctx context.Context, in, dir string) (r route, err error) {
	var wishes routing.Wishes
	if wishes.Tool, err = routing.Parse(in); err != nil {
		return r, api.Errorf(api.ErrInvalid, "%w", err)
	}
	own := s.rec.State().Execution
	if wishes.Sandbox, err = routing.ParseSetting(own.In, own.Priority); err != nil {
		return r, err
	}
	if s.rec.Path() != "" && s.rec.Source() != "" {
		wishes.Project, err = projectSetting(s.rec.Source())
	}
	r.env, r.level = routing.Choose(wishes)
	// A fault in the project's settings matters only if they could have decided.
	if err != nil && r.level > routing.LevelSandbox {
		return r, err
	}
	if r.level < routing.LevelDevcontainer && r.env.Kind != routing.Devcontainer {
		return r, nil
	}
	if r.config, err = s.findDevcontainer(ctx, dir); err != nil {
		return r, err
	}
	wishes.Devcontainer = r.config != nil
	r.env, r.level = routing.Choose(wishes)
	if r.env.Kind == routing.Devcontainer && r.config == nil {
		return r, api.Errorf(api.ErrNotFound, "%s asks for a devcontainer, and there is none at or above %s\n"+
			"Add .devcontainer/devcontainer.json, or choose another environment with --in.",
			r.level, phrase.Quote(cmp.Or(dir, ".")))
	}
	return r, nil
}

func (s *Set) projectTree(root snapshot.Entry) devcontainer.Tree {
	follow := func(path string) (string, error) { return s.sandbox.Follow(root, path) }
	return devcontainer.Tree{Store: s.rec.Trees, Root: root, Follow: follow}
}

// findDevcontainer returns the devcontainer at or above dir, or nil. It also looks
// in the base, so that a tool cannot get out to the host by deleting a file.
func (s *Set) findDevcontainer(ctx context.Context, dir string) (config *devcontainer.Config, err error) {
	if s.rec.Path() == "" {
		return nil, nil
	}
	tree := s.rec.State().Work
	// With another strategy, a save would read the whole directory before each step.
	if s.rec.State().Strategy == strategy.Snapshot {
		if tree, err = s.ws.Save(ctx); err != nil {
			return nil, err
		}
	}
	if config, err = s.projectTree(tree).Find(dir); config != nil || err != nil {
		return config, err
	}
	return s.projectTree(s.rec.Head().Base).Find(dir)
}

// Environment says where a command in dir would run. It starts nothing, and needs no lock.
func (s *Set) Environment(ctx context.Context, in, dir string) (out api.Environment, err error) {
	r, err := s.route(ctx, in, dir)
	if err != nil {
		return out, err
	}
	out = api.Environment{Environment: r.env.String(), Level: int(r.level), Reason: r.level.String()}
	if r.config == nil {
		return out, nil
	}
	out.Config, out.State = api.Text(r.config.File), api.Detected
	all, err := s.instances()
	if dev := all[r.key()]; dev.ID != "" && dev.isRunning(ctx) {
		out.State = api.Running
		dev.noteShared(ctx)
	}
	return out, err
}

// Prepare routes a command in dir, and makes its container ready. It returns the
// environment's name, and the container's key unless the command runs on the host.
func (s *Set) Prepare(ctx context.Context, x *api.Execution, dir string) (environment, key string, err error) {
	if x == nil {
		return string(routing.Host), "", nil
	}
	r, err := s.route(ctx, x.In, dir)
	switch {
	case err != nil:
		return "", "", err
	case x.Network != "" && r.env.Kind != routing.Image:
		return "", "", api.Errorf(api.ErrInvalid, "--network is for a container made from an image, and this would run in %s\n"+
			"Leave it out, or use --in image:REF.", r.env)
	case r.env.Kind == routing.Host && s.rec.State().IsContainer():
		return "", "", api.Errorf(api.ErrUnsupported,
			"the sandbox %s is a container, and has no directory on the host\nLeave out --in.", s.rec.Name)
	case r.env.Kind == routing.Host:
		return r.env.String(), "", nil
	}
	s.engines.sweeping.RLock()
	defer s.engines.sweeping.RUnlock()
	in, err := s.startOrCreate(ctx, r, *x)
	if err != nil {
		return "", "", err
	}
	return r.env.String(), r.key(), in.syncCopy(ctx)
}

func (s *Set) startOrCreate(ctx context.Context, r route, x api.Execution) (*instance, error) {
	all, err := s.instances()
	if err != nil {
		return nil, err
	}
	in := all[r.key()]
	if in.ID == "" {
		// An earlier attempt may have left a part of a project.
		if err := s.engines.remove(ctx, in); err != nil {
			return nil, err
		}
		return s.create(ctx, r, x, instance{})
	}
	in.asked = x
	err = in.start(ctx, x.Network)
	if errors.Is(err, errStartOver) {
		return s.create(ctx, r, x, in)
	}
	return &in, err
}

// Exec runs a command in a container that Prepare has made ready. When ctx ends,
// so do the command's processes. It needs no lock.
func (s *Set) Exec(ctx context.Context, req api.ExecRequest, streams api.Streams) (api.Exited, error) {
	all, err := s.instances()
	in := all[req.Container]
	if err != nil || in.c == nil || len(req.Command) == 0 {
		invalid := api.Errorf(api.ErrInvalid, "it takes a command, and the container that begin-step has named")
		return api.Exited{}, errors.Join(err, invalid)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	resizes := make(chan container.Size)
	go forwardResizes(ctx, resizes, streams.Resizes)
	cmd := container.Command{
		Args: rawtext.Strings(req.Command), Env: slices.Concat(in.Env, rawtext.Strings(req.Env)), User: in.User,
		Stdin: streams.Stdin, Stdout: streams.Stdout, Stderr: streams.Stderr, Signals: streams.Signals, Resizes: resizes,
		Terminal: (*container.Size)(req.Terminal), Timeout: time.Duration(req.TimeoutMS) * time.Millisecond,
	}
	if in.Workspace != "" {
		cmd.Dir = path.Join(in.Workspace, strings.TrimPrefix(string(req.Dir), string(in.Folder)))
	}
	result, err := in.c.Run(ctx, cmd)
	return api.Exited(result), err
}

func forwardResizes(ctx context.Context, to chan<- container.Size, from <-chan api.TerminalSize) {
	for {
		select {
		case size := <-from:
			select {
			case to <- container.Size(size):
			case <-ctx.Done():
			}
		case <-ctx.Done():
			return
		}
	}
}
