package containers

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/run/routing"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// creation is the first use of an environment in a sandbox.
type creation struct {
	s       *Set
	in      *instance
	route   route
	asked   api.Execution
	environ environ.List
	// inherited is the state that came with a fork or a pull, or nil.
	inherited *snapshot.Container
	imageName string
	// former is the instance whose container cannot be made again as it was, if any.
	// Its volumes pass to the new one, and are kept if that fails.
	former instance
}

// create makes or borrows the container of a route, and gives it the state that
// the history has for it, if any.
func (s *Set) create(ctx context.Context, r route, x api.Execution, former instance) (_ *instance, err error) {
	in := &instance{set: s, key: r.key(), Endpoint: former.Endpoint, asked: x}
	m := &creation{s: s, in: in, route: r, asked: x, environ: x.Environ, former: former}
	m.inherited = stateOf(s.rec.Head().Containers, in.key)
	if m.environ == nil {
		m.environ = os.Environ()
	}
	m.environ = environ.ForChild(m.environ)
	if former.ID == "" {
		if in.Endpoint, err = container.Find(m.environ.Get, "/"); err != nil {
			return nil, err
		}
	}
	if in.engine, err = s.engines.connect(ctx, in.Endpoint); err != nil {
		return nil, err
	}
	switch {
	case r.config != nil:
		err = m.devcontainer(ctx)
	case r.env.Kind == routing.Container && m.inherited == nil:
		err = m.borrow(ctx)
	default:
		err = m.fromImage(ctx)
	}
	if err == nil {
		err = m.takeFirstState(ctx)
	}
	if err == nil && r.config != nil && m.inherited != nil {
		err = m.resumeInherited(ctx)
	}
	if err != nil {
		if in.c != nil {
			in.ID, in.Settings = in.c.ID(), in.c.Settings
		}
		if former.Project != nil {
			in.Project = nil
		}
		return nil, errors.Join(err, s.engines.remove(context.WithoutCancel(ctx), *in))
	}
	in.c.Settings.Volumes = append(in.c.Settings.Volumes, former.Settings.Volumes...)
	return in, in.save()
}

func (m *creation) takeFirstState(ctx context.Context) error {
	in := m.in
	if err := in.c.Start(ctx); err != nil {
		return err
	}
	layer, err := in.c.Index(ctx)
	if err != nil {
		return err
	}
	in.seesMount = true
	in.First = snapshot.Container{Environment: in.key, Image: in.c.Settings.Image, ImageName: m.imageName, Start: layer, Now: layer}
	for _, mount := range in.c.Mounts() {
		if mount.Writable && !abspath.Within(mount.Source, string(in.Bound)) {
			in.First.Uncovered = append(in.First.Uncovered, mount.Target)
		}
	}
	noteUncovered(ctx, in.First)
	if m.inherited != nil {
		if m.inherited.Image != in.First.Image {
			notify.Notef(ctx, "the image of %s is not the one that its checkpoints were made on; their changes are put on this one", in.key)
		}
		return in.c.Restore(ctx, m.inherited.Now)
	}
	if in.Borrowed || in.Project != nil {
		// The snapshot also keeps a prune from removing the image below it, which could not be pulled again.
		in.First.Snapshot, err = in.engine.Snapshot(ctx, m.s.rec.Trees, in.First.Image, layer)
	}
	return err
}

func noteUncovered(ctx context.Context, state snapshot.Container) {
	if len(state.Uncovered) > 0 {
		notify.Notef(ctx, "checkpoints do not cover %s in %s, and no restore touches what is mounted there",
			strings.Join(phrase.QuoteAll(state.Uncovered), ", "), state.Environment)
	}
}

// fromImage makes an idle container: for image:REF, or in place of a user's
// container that belongs to another sandbox.
func (m *creation) fromImage(ctx context.Context) error {
	rec, in := m.s.rec, m.in
	img, err := m.image(ctx)
	if err != nil {
		return err
	}
	m.imageName = img.Name
	if m.route.env.Kind == routing.Container {
		notify.Notef(ctx, "%s gets a container of its own with the files of %s, and none of its settings or volumes",
			rec.Name, m.route.env.Name)
	}
	name := strings.Map(nameRune, rec.Name) + "-" + shortHash(m.s.file()+in.key)
	network := cmp.Or(m.asked.Network, string(m.former.Settings.Host.NetworkMode), rec.State().Execution.Network)
	plain := in.engine.Idle(name, img.ID, network)
	for _, mount := range m.former.Settings.Host.Mounts {
		if slices.Contains(m.former.Settings.Volumes, mount.Source) {
			plain.Host.Mounts = append(plain.Host.Mounts, mount)
		}
	}
	// A crash may have left a container of this name.
	if err := in.engine.Remove(ctx, plain.Name, plain); err != nil {
		return err
	}
	var bindErr error
	if rec.Path() != "" && m.canBind(img.User) {
		bound := plain
		in.Workspace = m.workspacePath()
		bound.Bind(rec.Path(), in.Workspace)
		if in.c, bindErr = in.engine.Create(ctx, rec.Trees, bound); bindErr == nil {
			if bindErr = m.checkBind(ctx); bindErr == nil {
				in.Bound = rec.State().Path
				return nil
			}
			if err := in.engine.Remove(ctx, in.c.ID(), in.c.Settings); err != nil {
				return err
			}
		}
	}
	if in.c, err = in.engine.Create(ctx, rec.Trees, plain); err != nil {
		return err
	}
	if bindErr != nil {
		notify.Notef(ctx, "the sandbox is copied into the container, since binding it failed: %v", bindErr)
	}
	return m.placeCopy(ctx)
}

// nameRune returns r if a container's name may hold it, and otherwise a hyphen.
func nameRune(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' {
		return r
	}
	return '-'
}

func (m *creation) image(ctx context.Context) (img container.Image, err error) {
	if m.inherited != nil {
		img, err = m.in.engine.Image(ctx, "sha256:"+strings.TrimPrefix(m.inherited.Image, "sha256:"), m.environ.Get)
		if err == nil {
			img.Name = m.inherited.ImageName
			return img, nil
		}
	}
	if m.inherited == nil || m.route.env.Kind == routing.Image {
		// The name in the checkpoint is never pulled, since a stranger may have chosen it.
		return m.in.engine.ImageAs(ctx, m.route.env.Name, m.environ)
	}
	return img, api.Errorf(api.ErrNotFound,
		"the files of %s are changes to the image %s, which is not here\nGet it with \"docker pull\".",
		m.in.key, phrase.Quote(cmp.Or(m.inherited.ImageName, m.inherited.Image)))
}

// workspacePath is where the container should have the workspace: at the source's path if possible.
func (m *creation) workspacePath() string {
	if source := m.s.rec.Source(); path.IsAbs(source) && source != "/" && phrase.Quote(source) == source {
		return source
	}
	return "/snapfs/" + m.s.rec.Name
}

// canBind reports whether the engine could bind the sandbox for a user of the container.
func (m *creation) canBind(user string) bool {
	if !m.in.Endpoint.Local() || runtime.GOOS != "linux" {
		return false
	}
	st, weAreRoot := m.s.rec.State(), os.Geteuid() == 0
	if st.Strategy != strategy.Snapshot {
		// In a real directory, the container's root would leave files that only root can remove.
		return weAreRoot
	}
	name, _, _ := strings.Cut(user, ":")
	return st.AllowOther || weAreRoot && (name == "" || name == "0" || name == "root")
}

// checkBind tests the bind by looking in the container for one of the workspace's files.
func (m *creation) checkBind(ctx context.Context) error {
	tree, err := m.s.ws.Present(ctx)
	if err != nil {
		return err
	}
	entries, err := m.s.rec.Trees.List(tree)
	i := slices.IndexFunc(entries, func(e snapshot.Entry) bool { return e.Type == snapshot.TypeFile || e.IsDir() })
	if err != nil || i < 0 {
		return err
	}
	_, there, err := m.in.c.Resolve(ctx, m.in.Workspace+"/"+entries[i].Name)
	if err == nil && !there {
		return errors.New("the engine has a filesystem of its own, as in a virtual machine")
	}
	return err
}

// placeCopy chooses a path for the copy of the workspace that holds nothing yet and lies in no mount.
func (m *creation) placeCopy(ctx context.Context) error {
	if m.s.rec.Path() == "" {
		return nil
	}
	c := m.in.c
	for _, wanted := range []string{m.workspacePath(), "/snapfs/" + m.s.rec.Name, "/snapfs/" + shortHash(m.s.file())} {
		resolved, taken, err := c.Resolve(ctx, wanted)
		if err != nil {
			return err
		}
		mounted, err := c.Mounted(ctx, resolved)
		if err != nil {
			return err
		}
		if !taken && !mounted {
			m.in.Workspace, c.Settings.Copy = resolved, resolved
			return nil
		}
	}
	return api.Errorf(api.ErrFailed, "the container has no free place for the workspace\nRemove /snapfs in it.")
}

// borrow takes the user's own container into the set.
func (m *creation) borrow(ctx context.Context) (err error) {
	in := m.in
	in.Borrowed = true
	in.c, err = in.engine.Open(ctx, m.s.rec.Trees, m.route.env.Name)
	if isGone(err) {
		return api.Errorf(api.ErrNotFound,
			"%w\nStart it, or choose another environment with --in; \"docker ps -a\" lists the containers.", err)
	}
	if err != nil {
		return err
	}
	m.imageName = in.c.ImageName()
	for _, other := range m.s.engines.sets() {
		all, _ := other.instances() // A sandbox whose file cannot be read uses no container.
		for _, used := range all {
			if used.ID == in.c.ID() {
				return api.Errorf(api.ErrBusy, "the sandbox %s already keeps the history of this container, as %s\n"+
					"Use that, fork it, or remove it with \"snapfs rm -s %[1]s\".", other.rec.Name, used.key)
			}
		}
	}
	if err := m.s.refuseSourceBinds(ctx, in.c); err != nil {
		return err
	}
	if in.c.Settings.Host.ReadonlyRootfs && m.s.rec.Path() != "" {
		return api.Errorf(api.ErrUnsupported,
			"the container's filesystem is read-only, so the workspace cannot be copied in\nUse --in image:%s.", m.imageName)
	}
	return m.placeCopy(ctx)
}

// refuseSourceBinds fails for a container that can write to the real source, the store or another sandbox.
func (s *Set) refuseSourceBinds(ctx context.Context, c *container.Container) error {
	source := s.rec.Source()
	if !filepath.IsAbs(source) {
		return nil
	}
	mounts, err := c.HostMounts(ctx)
	if err != nil {
		return err
	}
	for _, mount := range mounts {
		if mount.Source == "" || !mount.Writable {
			continue
		}
		bound, err := s.engines.resolve(mount.Source)
		if err != nil {
			bound = mount.Source
		}
		isolated := abspath.Within(bound, s.rec.Path()) && !s.rec.InPlace()
		if abspath.Within(source, bound) || abspath.Within(bound, source) && !isolated {
			return api.Errorf(api.ErrUnsupported,
				"the container has %s bound read-write at %s, so its writes would miss the sandbox and change your real files\n"+
					"Bind it read-only, or use --in image:%s.", phrase.Quote(mount.Source), phrase.Quote(mount.Target), c.ImageName())
		}
		if reached := s.foreign(bound); reached != "" && !isolated {
			return api.Errorf(api.ErrUnsupported, "the container has %s bound read-write at %s, and so could change %s\n"+
				"Bind it read-only, or use --in image:%s.", phrase.Quote(mount.Source), phrase.Quote(mount.Target), reached, c.ImageName())
		}
	}
	return nil
}
