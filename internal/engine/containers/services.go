package containers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// service is one of a devcontainer's containers, which may be its main one.
type service struct {
	container.Service
	footing
}

// project is a devcontainer's containers, as they are during one call.
type project struct {
	in       *instance
	paths    hostPaths
	services []service
}

func (in *instance) project(ctx context.Context) (*project, error) {
	paths, err := in.set.hostPaths(ctx)
	if err != nil {
		return nil, err
	}
	all, err := in.engine.Services(ctx, *in.Project)
	if err != nil {
		return nil, err
	}
	p := &project{in: in, paths: paths}
	for _, one := range all {
		f, err := paths.footing(one.Mounts)
		if err != nil {
			return nil, err
		}
		p.services = append(p.services, service{one, f})
	}
	return p, nil
}

// resume restarts the containers whose mounts are out of date. With run, it also
// makes sure that the main one runs, and has had its hooks.
func (in *instance) resume(ctx context.Context, run bool) error {
	if in.Project == nil {
		return in.resumeAlone(ctx, run)
	}
	if fresh, err := in.isFresh(ctx); err != nil || fresh {
		return err
	}
	if err := in.beforeStart(ctx, run); err != nil {
		return err
	}
	return in.startAll(ctx, run)
}

// resumeAlone is resume for a container that is no devcontainer.
func (in *instance) resumeAlone(ctx context.Context, run bool) error {
	if !run {
		return nil
	}
	// A running container keeps the mount that it was started with, even if that has ended.
	if in.Bound != "" && in.set.ws.IsMount() && !in.seesMount {
		if err := in.c.Halt(ctx); err != nil {
			return err
		}
	}
	if err := in.c.Start(ctx); err != nil {
		return err
	}
	in.seesMount = in.set.ws.Attached()
	return in.save()
}

// isFresh reports, without asking the engine, whether a devcontainer is as startAll left it.
func (in *instance) isFresh(ctx context.Context) (bool, error) {
	if in.anchors == nil || in.c == nil {
		return false, nil
	}
	if len(in.anchors.inodes) > 0 {
		present, err := in.set.ws.Save(ctx)
		if err != nil {
			return false, err
		}
		in.anchors.compare(in.set.rec.Trees, present)
	}
	return in.seesMount && len(in.anchors.lost) == 0 && !in.mainIsNew(), nil
}

// mainIsNew reports whether the main container is stopped, or was started by anything but startAll.
func (in *instance) mainIsNew() bool {
	return in.c == nil || !in.c.Running() || in.c.StartedAt() != in.StartedAt
}

// beforeStart stops the containers whose mounts or network are out of date, and
// does on the host what must precede a start. With run, the main container is to start.
func (in *instance) beforeStart(ctx context.Context, run bool) error {
	if in.anchors != nil {
		in.anchors.due = false
	}
	p, err := in.project(ctx)
	if err != nil {
		return err
	}
	stale, lost := p.stale()
	if hasService(stale, in.ID) && in.set.sandbox.StepRunsIn(in.key) {
		notify.Notef(ctx, "warning: the mounts of %s are out of date until its running step has ended, since these were replaced:%s",
			in.key, phrase.Paths(lost))
		return nil
	}
	if len(lost) > 0 {
		notify.Notef(ctx, "restarting %s, whose mounts were tied to files that have been replaced:%s", namesOf(stale), phrase.Paths(lost))
	}
	// They are recorded first, so that the next command starts them if this one does not get to it.
	for _, s := range stale {
		in.Waiting = append(slices.Clone(in.Waiting), s.ID)
	}
	if err := errors.Join(in.save(), p.stop(ctx, stale)); err != nil {
		return err
	}
	in.anchors, in.seesMount = nil, true
	if err := in.save(); err != nil {
		return err
	}
	if !run || in.initialized || in.c != nil && in.c.Running() {
		return nil
	}
	in.initialized = true
	return in.initialize(ctx, p.paths.tree)
}

// stale lists the running containers that must be restarted, and the anchors whose loss is the cause.
func (p *project) stale() (stale []service, lost []string) {
	in := p.in
	for _, s := range p.services {
		own := slices.DeleteFunc(slices.Clone(s.anchors), func(path string) bool { return in.anchors == nil || !in.anchors.lost[path] })
		orphaned := s.NetworkOf == in.ID && in.mainIsNew()
		if s.Running && (len(own) > 0 || s.bound && !in.seesMount || orphaned) {
			stale, lost = append(stale, s), append(lost, own...)
		}
	}
	slices.Sort(lost)
	return p.withDependents(stale), slices.Compact(lost)
}

// withDependents adds the running containers that use the network of one in list, which ends when that stops.
func (p *project) withDependents(list []service) []service {
	for i := 0; i < len(list); i++ {
		for _, s := range p.services {
			if s.Running && s.NetworkOf == list[i].ID && !hasService(list, s.ID) {
				list = append(list, s)
			}
		}
	}
	return list
}

func hasService(list []service, id string) bool {
	return slices.ContainsFunc(list, func(s service) bool { return s.ID == id })
}

func namesOf(list []service) string {
	var names []string
	for _, s := range list {
		names = append(names, s.Name)
	}
	return strings.Join(names, ", ")
}

// stop stops the main container first, since it may be using the others.
func (p *project) stop(ctx context.Context, list []service) (err error) {
	var others []container.Service
	for _, s := range list {
		if s.ID == p.in.ID && p.in.c != nil {
			err = p.in.c.Halt(ctx)
		} else {
			others = append(others, s.Service)
		}
	}
	return errors.Join(err, p.in.engine.StopServices(ctx, others))
}

// stopBound stops a devcontainer's containers that have the sandbox's mount.
func (in *instance) stopBound(ctx context.Context) error {
	p, err := in.project(ctx)
	if err != nil {
		return err
	}
	bound := slices.DeleteFunc(slices.Clone(p.services), func(s service) bool { return !s.Running || !s.bound })
	return p.stop(ctx, p.withDependents(bound))
}

// startAll follows beforeStart, and starts what that has stopped. With run it starts the
// main container, and if that is a new start, all the other services and the hooks too.
func (in *instance) startAll(ctx context.Context, run bool) error {
	if in.anchors != nil {
		return nil // beforeStart had to leave all as it was.
	}
	p, err := in.project(ctx)
	if err != nil {
		return err
	}
	newStart := run && in.mainIsNew()
	var waiting []string
	for _, s := range p.services {
		if s.ID == in.ID || s.Running || !newStart && !slices.Contains(in.Waiting, s.ID) {
			continue
		}
		if err := p.start(ctx, s); err != nil {
			notify.Notef(ctx, "warning: %s stays stopped: %v", s.Name, err)
			waiting = append(waiting, s.ID)
		}
	}
	if run {
		if err := p.startByID(ctx, in.ID); err != nil {
			return err
		}
	}
	in.Waiting, in.initialized = waiting, false
	if err := errors.Join(in.c.Refresh(ctx), p.takeAnchors(ctx)); err != nil {
		return err
	}
	if newStart {
		if err := in.runStartHooks(ctx); err != nil {
			return errors.Join(fmt.Errorf("%w\nMend that, with --in host if need be; the next command runs the hook again", err), in.save())
		}
	}
	return in.save()
}

func (p *project) startByID(ctx context.Context, id string) error {
	i := slices.IndexFunc(p.services, func(s service) bool { return s.ID == id })
	if i < 0 {
		return nil
	}
	return p.start(ctx, p.services[i])
}

// start starts a container, after the one whose network it uses.
func (p *project) start(ctx context.Context, s service) error {
	if s.Running {
		return nil
	}
	if err := p.refuseMounts(s); err != nil {
		return err
	}
	if err := p.startByID(ctx, s.NetworkOf); err != nil {
		return err
	}
	return p.in.engine.StartService(ctx, s.Service)
}

// refuseMounts fails for a container that would get the wrong files if it were started now.
func (p *project) refuseMounts(s service) error {
	for _, m := range s.Mounts {
		if err := p.paths.refuseEscape(s.Name, m); err != nil {
			return err
		}
	}
	for _, path := range s.sources {
		e, err := p.in.set.rec.Trees.Find(p.paths.tree, path)
		if err != nil {
			return err
		}
		// The engine would make a directory of that name.
		if !e.Exists() && slices.Contains(p.in.BoundFiles, api.Text(path)) {
			return api.Errorf(api.ErrNotFound, "%s binds the file %s, which the sandbox no longer has\n"+
				"Make it again, or bring it back with \"snapfs restore REV PATH\".", s.Name, phrase.Quote(path))
		}
	}
	return nil
}

// readyProject precedes a change of a devcontainer's files, for which its main container
// may be started for a moment, or made again. With run, it is to run afterwards.
func (in *instance) readyProject(ctx context.Context, run bool) error {
	if in.Project == nil {
		return nil
	}
	if fresh, err := in.isFresh(ctx); err != nil || fresh {
		return err
	}
	if err := in.beforeStart(ctx, run); err != nil {
		return err
	}
	p, err := in.project(ctx)
	if err != nil {
		return err
	}
	_, remade := in.wantedSettings("") // It would then get other mounts.
	for _, s := range p.services {
		if s.ID == in.ID && !s.Running && !remade {
			if err := p.refuseMounts(s); err != nil {
				return err
			}
		}
	}
	return p.startByID(ctx, in.Settings.Host.NetworkMode.ConnectedContainer())
}

// takeAnchors notes the files to which the mounts are tied, now that the containers have been started.
func (p *project) takeAnchors(ctx context.Context) error {
	in := p.in
	// The engine has just made the mount points that were missing.
	present, err := in.set.ws.Save(ctx)
	if err != nil {
		return err
	}
	taken := &anchors{inodes: map[string]uint64{}, lost: map[string]bool{}}
	for _, s := range p.services {
		if s.ID == in.ID {
			in.Anchored = len(s.anchors) > 0
		}
		for _, path := range s.anchors {
			e, err := in.set.rec.Trees.Find(present, path)
			if err != nil {
				return err
			}
			taken.inodes[path] = e.Ino
			if e.Type == snapshot.TypeFile && !slices.Contains(in.BoundFiles, api.Text(path)) {
				in.BoundFiles = append(slices.Clone(in.BoundFiles), api.Text(path))
			}
		}
	}
	in.anchors = taken
	return nil
}

// noteShared says what a devcontainer has in common with other sandboxes and containers.
func (in *instance) noteShared(ctx context.Context) {
	engine, err := in.set.engines.connect(ctx, in.Endpoint)
	var shared []container.Shared
	if err == nil {
		shared, err = engine.Shared(ctx, *in.Project)
	}
	if err != nil {
		notify.Notef(ctx, "warning: cannot tell whether %s shares a volume: %v", in.key, err)
	}
	var lines []string
	for _, one := range shared {
		other := "the container " + one.Container
		if owner := in.set.engines.ownerOf(one.Project); owner == in.set {
			continue
		} else if owner != nil {
			other = "the sandbox " + owner.rec.Name
		}
		lines = append(lines, one.What+", with "+other)
	}
	if len(lines) == 0 {
		return
	}
	slices.Sort(lines)
	notify.Notef(ctx, "%s shares these, so that each side sees and changes the other's data:%s\n"+
		"A volume or a network is one sandbox's own if Compose gives it no \"name\", or if its name holds ${devcontainerId}.",
		in.set.rec.Name, phrase.List(slices.Compact(lines)))
}

// ownerOf returns the containers of the sandbox that has a project, or nil.
func (e *Engines) ownerOf(project string) *Set {
	for _, s := range e.sets() {
		all, _ := s.instances() // A sandbox whose file cannot be read uses no container.
		for _, in := range all {
			if in.Project != nil && in.Project.Name == project {
				return s
			}
		}
	}
	return nil
}
