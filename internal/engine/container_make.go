package engine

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
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// making is the first use of an environment in a sandbox.
type making struct {
	s    *sandbox
	r    route
	x    api.Execution
	dock *container.Engine
	b    *box
	// inherited is the state that came with a fork or a pull, or nil.
	inherited *snapshot.Container
	imageName string
	// former is the box whose container cannot be made again as it was, if any.
	// Its volumes pass to the new one, and outlast a failure.
	former box
}

// makeBox makes or adopts the container of a route, and brings it to the state
// that the history has for it, if any.
func (s *sandbox) makeBox(ctx context.Context, r route, x api.Execution, former box) (_ *box, err error) {
	at := former.Endpoint
	if former.ID == "" {
		if at, err = container.Find(environOf(x).Get, "/"); err != nil {
			return nil, err
		}
	}
	m := &making{s: s, r: r, x: x, former: former, b: &box{key: r.key(), Endpoint: at}, inherited: stateOf(s.head().Containers, r.key())}
	if m.dock, err = s.e.dock(ctx, at); err != nil {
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
		err = m.begin(ctx)
	}
	if err != nil {
		if m.b.c != nil {
			m.b.ID, m.b.Settings = m.b.c.ID(), m.b.c.Settings
		}
		if former.Project != nil {
			m.b.Project = nil
		}
		return nil, errors.Join(err, s.e.dropBox(context.WithoutCancel(ctx), *m.b))
	}
	m.b.c.Settings.Volumes = append(m.b.c.Settings.Volumes, former.Settings.Volumes...)
	return m.b, s.putBox(m.b)
}

// begin takes the container's first state.
func (m *making) begin(ctx context.Context) error {
	b := m.b
	if err := b.c.Start(ctx); err != nil {
		return err
	}
	layer, err := b.c.Index(ctx)
	if err != nil {
		return err
	}
	b.seesMount = true
	b.First = snapshot.Container{Environment: b.key, Image: b.c.Settings.Image, ImageName: m.imageName, Start: layer, Now: layer}
	for _, mount := range b.c.Mounts() {
		if mount.Writable && !abspath.Within(mount.Source, string(b.Bound)) {
			b.First.Uncovered = append(b.First.Uncovered, mount.Target)
		}
	}
	noteUncovered(ctx, b.First)
	if m.inherited != nil {
		if m.inherited.Image != b.First.Image {
			notify.Notef(ctx, "the image of %s is not the one that its checkpoints were made on; their changes are put on this one", b.key)
		}
		err = b.c.Restore(ctx, m.inherited.Now)
	} else if b.Borrowed || b.Project != nil {
		// It also keeps the image below it from being pruned, which cannot be pulled again.
		b.First.Snapshot, err = m.dock.Snapshot(ctx, m.s.trees, b.First.Image, layer)
	}
	return err
}

func noteUncovered(ctx context.Context, state snapshot.Container) {
	if len(state.Uncovered) > 0 {
		notify.Notef(ctx, "checkpoints do not cover %s in %s, and no restore touches what is mounted there",
			strings.Join(quoteAll(state.Uncovered), ", "), state.Environment)
	}
}

// fromImage makes an idle container: for image:REF, or as a stand-in for a
// user's container that belongs to another sandbox.
func (m *making) fromImage(ctx context.Context) error {
	s, b := m.s, m.b
	img, err := m.image(ctx)
	if err != nil {
		return err
	}
	if m.imageName = img.Name; m.r.env.Kind == routing.Container {
		notify.Notef(ctx, "%s gets a container of its own with the files of %s, and none of its settings or volumes", s.name, m.r.env.Name)
	}
	name := strings.Map(func(r rune) rune {
		if r < '0' || r > 'z' || strings.ContainsRune(":;<=>?@[\\]^`", r) {
			return '-'
		}
		return r
	}, s.name) + "-" + shortHash(s.boxFile()+b.key)
	plain := m.dock.Idle(name, img.ID, cmp.Or(m.x.Network, string(m.former.Settings.Host.NetworkMode), s.now().Execution.Network))
	for _, mount := range m.former.Settings.Host.Mounts {
		if slices.Contains(m.former.Settings.Volumes, mount.Source) {
			plain.Host.Mounts = append(plain.Host.Mounts, mount)
		}
	}
	// A crash may have left one of this name.
	if err := m.dock.Remove(ctx, plain.Name, plain); err != nil {
		return err
	}
	if s.path() != "" && s.bindable(b.Endpoint, img.User) {
		bound := plain
		b.Workspace = s.pathInContainer()
		bound.Bind(s.path(), b.Workspace)
		if b.c, err = m.dock.Create(ctx, s.trees, bound); err == nil {
			if b.Bound = s.now().Path; m.seesWorkspace(ctx) {
				return nil
			}
			// The engine has a file system of its own, as in a virtual machine.
			if err := m.dock.Remove(ctx, b.c.ID(), b.c.Settings); err != nil {
				return err
			}
		}
		b.Bound = ""
	}
	if b.c, err = m.dock.Create(ctx, s.trees, plain); err != nil {
		return err
	}
	return m.placeCopy(ctx)
}

func (m *making) image(ctx context.Context) (container.Image, error) {
	getenv := environOf(m.x).Get
	if m.inherited == nil {
		return m.dock.Image(ctx, m.r.env.Name, getenv)
	}
	img, err := m.dock.Image(ctx, "sha256:"+strings.TrimPrefix(m.inherited.Image, "sha256:"), getenv)
	if err == nil {
		img.Name = m.inherited.ImageName
	} else if m.r.env.Kind == routing.Image {
		// Not what the checkpoint names, which may be a stranger's choice.
		return m.dock.Image(ctx, m.r.env.Name, getenv)
	} else {
		err = api.Errorf(api.ErrNotFound, "the files of %s are changes to the image %s, which is not here\nGet it with \"docker pull\".",
			m.b.key, phrase.Quote(cmp.Or(m.inherited.ImageName, m.inherited.Image)))
	}
	return img, err
}

// pathInContainer is the source's path, as on the host, where that can be had.
func (s *sandbox) pathInContainer() string {
	if source := s.source(); path.IsAbs(source) && source != "/" && phrase.Quote(source) == source {
		return source
	}
	return "/snapfs/" + s.name
}

// bindable reports whether an engine could bind the sandbox for a user of a container.
func (s *sandbox) bindable(at container.Endpoint, user string) bool {
	if !at.Local() || runtime.GOOS != "linux" {
		return false
	}
	_, isView := s.space.(*viewSpace)
	// In a real directory, the container's root would leave files that only root can remove.
	return isView && s.now().AllowOther || os.Geteuid() == 0 && (!isView || isRoot(user))
}

func isRoot(user string) bool {
	name, _, _ := strings.Cut(user, ":")
	return name == "" || name == "0" || name == "root"
}

func (m *making) seesWorkspace(ctx context.Context) bool {
	tree, err := m.s.present(ctx)
	if err != nil {
		return false
	}
	entries, err := m.s.trees.List(tree)
	i := slices.IndexFunc(entries, func(e snapshot.Entry) bool { return e.Type == snapshot.TypeFile || e.IsDir() })
	if err != nil || i < 0 {
		return err == nil
	}
	_, there, _ := m.b.c.Resolve(ctx, m.b.Workspace+"/"+entries[i].Name)
	return there
}

// placeCopy finds the copy of the workspace a place that holds nothing yet and
// lies in no mount.
func (m *making) placeCopy(ctx context.Context) error {
	if m.s.path() == "" {
		return nil
	}
	c := m.b.c
	for _, wanted := range []string{m.s.pathInContainer(), "/snapfs/" + m.s.name, "/snapfs/" + shortHash(m.s.boxFile())} {
		real, taken, err := c.Resolve(ctx, wanted)
		if err != nil {
			return err
		}
		if mounted, err := c.Mounted(ctx, real); err != nil {
			return err
		} else if !taken && !mounted {
			m.b.Workspace, c.Settings.Copy = real, real
			return nil
		}
	}
	return api.Errorf(api.ErrFailed, "the container has no free place for the workspace\nRemove /snapfs in it.")
}

// borrow adopts the user's own container.
func (m *making) borrow(ctx context.Context) (err error) {
	b := m.b
	b.Borrowed = true
	if b.c, err = m.dock.Open(ctx, m.s.trees, m.r.env.Name); errors.Is(err, container.ErrGone) {
		return api.Errorf(api.ErrNotFound, "%w\nStart it, or choose another environment with --in; \"docker ps -a\" lists the containers.", err)
	} else if err != nil {
		return err
	}
	m.imageName = b.c.ImageName()
	for _, other := range m.s.e.all() {
		boxes, _ := other.boxes() // a sandbox that cannot be read holds nothing
		for _, held := range boxes {
			if held.ID == b.c.ID() {
				return api.Errorf(api.ErrBusy, "the sandbox %s already keeps the history of this container, as %s\n"+
					"Use that, fork it, or remove it with \"snapfs rm -s %[1]s\".", other.name, held.key)
			}
		}
	}
	if err := m.s.refuseSourceBinds(b.c); err != nil {
		return err
	}
	if b.c.Settings.Host.ReadonlyRootfs && m.s.path() != "" {
		return api.Errorf(api.ErrUnsupported, "the container's filesystem is read-only, so the workspace cannot be copied in\nUse --in image:%s.", m.imageName)
	}
	return m.placeCopy(ctx)
}

// refuseSourceBinds fails for a container that can write to the real source.
func (s *sandbox) refuseSourceBinds(c *container.Container) error {
	if !filepath.IsAbs(s.source()) {
		return nil
	}
	for _, mount := range c.Mounts() {
		if mount.Source == "" || !mount.Writable {
			continue
		}
		real, _, err := s.e.hostPath("", api.Text(mount.Source))
		if err != nil {
			real = mount.Source
		}
		holdsSource, inSource, inSandbox := abspath.Within(s.source(), real), abspath.Within(real, s.source()), abspath.Within(real, s.path())
		if holdsSource || inSource && (!inSandbox || s.inPlace()) {
			return api.Errorf(api.ErrUnsupported, "the container has %s bound read-write at %s, so its writes would miss the sandbox and change your real files\n"+
				"Bind it read-only, or use --in image:%s.", phrase.Quote(mount.Source), phrase.Quote(mount.Target), c.ImageName())
		}
	}
	return nil
}
