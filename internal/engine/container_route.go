package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/engine/containers/devcontainer"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/run/routing"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// execution is a sandbox's own say in where its commands run.
type execution struct {
	In       string `json:"in,omitempty"`
	Priority string `json:"priority,omitempty"`
	Network  string `json:"network,omitempty"`
}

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

// Environment says where a command would run, and starts nothing.
func (e *Engine) Environment(ctx context.Context, req api.EnvironmentRequest) (api.Environment, error) {
	return reading(ctx, e, "choose an environment", req.Target, func(ctx context.Context, s *sandbox) (out api.Environment, err error) {
		dir, _ := s.inside(string(req.Cwd))
		r, err := s.route(ctx, req.In, dir)
		if err != nil {
			return out, err
		}
		out = api.Environment{Environment: r.env.String(), Level: int(r.level), Reason: r.level.String()}
		if r.config == nil {
			return out, nil
		}
		out.Config, out.State = api.Text(r.config.File), api.Detected
		boxes, err := s.boxes()
		if b := boxes[r.key()]; b.ID != "" {
			if dock, err := e.dock(ctx, b.Endpoint); err == nil {
				if c, err := dock.Open(ctx, s.trees, b.ID); err == nil && c.Running() {
					out.State = api.Running
				}
			}
		}
		return out, err
	})
}

// route chooses the environment of a command that runs in dir and asks for in.
func (s *sandbox) route(ctx context.Context, in, dir string) (r route, err error) {
	var wishes routing.Wishes
	if wishes.Tool, err = routing.Parse(in); err != nil {
		return r, api.Errorf(api.ErrInvalid, "%w", err)
	}
	own := s.now().Execution
	if wishes.Sandbox, err = routing.ParseSetting(own.In, own.Priority); err != nil {
		return r, err
	}
	if s.path() != "" && s.source() != "" {
		project, err := settings.LoadProject(s.source())
		if err == nil {
			wishes.Project, err = routing.ParseSetting(project.Environment, project.Priority)
		}
		if _, level := routing.Choose(wishes); err != nil && level > routing.LevelSandbox {
			return r, err
		}
	}
	if r.env, r.level = routing.Choose(wishes); r.level < routing.LevelDevcontainer && r.env.Kind != routing.Devcontainer {
		return r, nil
	}
	if r.config, err = s.findDevcontainer(ctx, dir); err != nil {
		return r, err
	}
	wishes.Devcontainer = r.config != nil
	if r.env, r.level = routing.Choose(wishes); r.env.Kind == routing.Devcontainer && r.config == nil {
		return r, api.Errorf(api.ErrNotFound, "%s asks for a devcontainer, and there is none at or above %s\n"+
			"Add .devcontainer/devcontainer.json, or choose another environment with --in.", r.level, phrase.Quote(cmp.Or(dir, ".")))
	}
	return r, nil
}

func (s *sandbox) projectTree(root snapshot.Entry) devcontainer.Tree {
	return devcontainer.Tree{Store: s.trees, Root: root, Follow: func(path string) (string, error) { return s.follow(root, path) }}
}

// findDevcontainer also looks in the base, so that a tool cannot get out to the
// host by deleting a file.
func (s *sandbox) findDevcontainer(ctx context.Context, dir string) (config *devcontainer.Config, err error) {
	if s.hasLedger() {
		return nil, nil
	}
	tree := s.now().Work
	if s.now().Strategy == strategy.Snapshot { // elsewhere a cut reads the whole directory
		// Unlike present, this spares each step the search for mapped files.
		if tree, err = s.save(ctx, nil); err != nil {
			return nil, err
		}
	}
	if config, err = s.projectTree(tree).Find(dir); config != nil || err != nil {
		return config, err
	}
	return s.projectTree(s.head().Base).Find(dir)
}

func environOf(x api.Execution) environ.List {
	if x.Environ == nil {
		return os.Environ()
	}
	return x.Environ
}

// planExecution gives a new sandbox its setting, and what a devcontainer needs if
// it would use one. It reports whether it has opened the mount to others for that.
func planExecution(r *resource, req api.CreateRequest) (opened bool, err error) {
	var wishes routing.Wishes
	if wishes.Sandbox, err = routing.ParseSetting(req.In, req.Priority); err != nil {
		return false, api.Errorf(api.ErrInvalid, "%w", err)
	}
	if req.Priority != "" && req.In == "" {
		return false, api.Errorf(api.ErrInvalid, "--priority means something only with --in")
	}
	if r.Execution = (execution{req.In, req.Priority, req.Network}); !filepath.IsAbs(string(r.Source)) {
		return false, nil
	}
	// A fault in the project's settings has been reported by now.
	project, _ := settings.LoadProject(r.address)
	wishes.Project, _ = routing.ParseSetting(project.Environment, project.Priority)
	wishes.Devcontainer = devcontainer.InDir(r.address)
	if env, _ := routing.Choose(wishes); env.Kind != routing.Devcontainer {
		return false, nil
	}
	if req.Strategy == "" && req.Type == "" && fusefs.Available() == nil {
		r.Strategy, r.Plugin = strategy.Snapshot, nil
	}
	opened = r.Strategy == strategy.Snapshot && !r.AllowOther
	r.AllowOther = r.AllowOther || opened
	return opened, nil
}

// establishFor is establish for a request that may lead to a devcontainer.
func (e *Engine) establishFor(ctx context.Context, req api.CreateRequest, r resource, start func() (origin, error)) (*sandbox, error) {
	opened, err := planExecution(&r, req)
	if err != nil {
		return nil, err
	}
	s, err := e.establish(ctx, req.Name, req.Cwd, req.Dir, r, start)
	if opened && errors.Is(err, fusefs.ErrUnavailable) {
		// It is usable on the host all the same, and the devcontainer will say what it lacks.
		r.AllowOther = false
		return e.establish(ctx, req.Name, req.Cwd, req.Dir, r, start)
	}
	if opened && err == nil {
		notify.Notef(ctx, "for its devcontainer, the sandbox is open to other users as far as the files' permissions go")
	}
	return s, err
}
