package containers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/engine/containers/devcontainer"
	"github.com/snapfs-go/snapfs/internal/engine/containers/gate"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// devcontainer builds and starts the route's devcontainer.
func (m *creation) devcontainer(ctx context.Context) error {
	rec, in := m.s.rec, m.in
	switch has := rec.State().Strategy; {
	case has != strategy.Snapshot:
		return api.Errorf(api.ErrUnsupported, "a devcontainer needs the strategy %s, and %s has %s\n"+
			"Make a sandbox with --strategy %[1]s, or use --in host.", strategy.Snapshot, rec.Name, has)
	case !in.Endpoint.Local():
		return api.Errorf(api.ErrUnsupported, "a devcontainer must bind the sandbox, which the engine at %s cannot\n"+
			"Use a local engine, or --in image:REF.", in.Endpoint.Host)
	case !m.canBind(""):
		return m.errNeedsAllowOther("the container engine")
	}
	present, err := m.s.ws.Present(ctx)
	if err != nil {
		return err
	}
	if err := m.refuseChangedConfig(ctx, present); err != nil {
		return err
	}
	if err := m.launch(ctx, present); err != nil {
		return err
	}
	if !m.canBind(in.User) {
		return m.errNeedsAllowOther("the devcontainer's user " + phrase.Quote(in.User))
	}
	if err := m.checkMounts(ctx); err != nil {
		return err
	}
	in.noteShared(ctx)
	if m.inherited != nil {
		return nil // That state holds what the create hooks did.
	}
	if err := in.runCreateHooks(ctx); err != nil {
		return m.errDidNotStart(err)
	}
	return m.finishStart(ctx)
}

// checkMounts looks at the mounts as the engine has made them. The gate has
// corrected them, unless the devcontainer program went past it to Podman.
func (m *creation) checkMounts(ctx context.Context) error {
	in := m.in
	p, err := in.project(ctx)
	if err != nil {
		return err
	}
	for _, s := range p.services {
		if err := p.refuseMounts(s); err != nil {
			return err
		}
	}
	for _, mount := range in.c.Mounts() {
		if overlap(mount.Target, in.Workspace) && abspath.Within(mount.Source, string(in.Bound)) {
			return nil
		}
	}
	return api.Errorf(api.ErrUnsupported, "the devcontainer's workspace %s is not a bind of the project\n"+
		"Mend its workspaceMount or its Compose file, or use --in image:REF.", phrase.Quote(in.Workspace))
}

// finishStart runs the start hooks of a devcontainer whose containers have just been made.
func (m *creation) finishStart(ctx context.Context) error {
	m.in.ID = m.in.c.ID() // A restore may have made it again.
	p, err := m.in.project(ctx)
	if err != nil {
		return err
	}
	if err := p.takeAnchors(ctx); err != nil {
		return err
	}
	if err := m.in.runStartHooks(ctx); err != nil {
		return m.errDidNotStart(err)
	}
	return nil
}

// resumeInherited is finishStart for a devcontainer that has got the files of a checkpoint.
func (m *creation) resumeInherited(ctx context.Context) error {
	hasVolume := slices.ContainsFunc(m.in.c.Mounts(), func(mount container.Mount) bool { return mount.Source == "" })
	if hasVolume && m.former.Project == nil {
		notify.Notef(ctx, "the volumes that are %s's own start empty, and the create hooks do not run again; "+
			"repeat what they did there, such as installing packages", m.s.rec.Name)
	}
	return m.finishStart(ctx)
}

// launch has the devcontainer program start the container, and fills the instance in.
func (m *creation) launch(ctx context.Context, present snapshot.Entry) error {
	rec, in, config := m.s.rec, m.in, *m.route.config
	git, err := rec.Trees.Lookup(present, ".git")
	if err != nil {
		return err
	}
	project := container.ProjectPrefix + strings.ToLower(rand.Text()[:12])
	if m.former.Project != nil {
		project = m.former.Project.Name // The same name gives it the same volumes.
	}
	launch := devcontainer.Launch{
		Config: config, Root: m.s.link(), Repository: git.IsDir(), Label: container.LabelProject + "=" + project, Project: project,
		Env: m.environ,
	}
	in.Project = &container.Project{Name: project, Images: launch.ImageMark()}
	// The project is saved first, so that what a crash leaves of it can be found.
	if m.former.Project == nil {
		if err := in.save(); err != nil {
			return err
		}
	}
	if err := m.s.pointLink(); err != nil {
		return err
	}
	notify.Notef(ctx, "starting the devcontainer of %s", phrase.Quote(config.File))
	started, err := m.up(ctx, launch, present)
	if err != nil {
		return err
	}
	if in.c, err = in.engine.Open(ctx, rec.Trees, started.ID); err != nil {
		return err
	}
	in.User, in.Lifecycle, in.Workspace = started.User, &started.Lifecycle, path.Clean(started.Workspace)
	in.Folder, in.Bound, in.Staged = api.Text(config.Folder), api.Text(launch.Root), true
	in.ID, m.imageName = in.c.ID(), in.c.ImageName()
	return nil
}

// up runs the devcontainer program behind a gate.
func (m *creation) up(ctx context.Context, launch devcontainer.Launch, present snapshot.Entry) (started devcontainer.Started, err error) {
	rules := gate.Rules{
		Project:  launch.Project,
		Redirect: func(service string, wanted gate.Bind) (gate.Bind, error) { return m.redirect(ctx, service, wanted) },
		Check:    func(service string, mount container.Mount) error { return m.checkMount(ctx, service, mount) },
		Note:     func(format string, args ...any) { notify.Notef(ctx, format, args...) },
	}
	folder := filepath.Base(filepath.Join(launch.Root, launch.Folder))
	tree := m.s.projectTree(present)
	if rules.OwnVolumes, err = tree.NamesAfterFolder(launch.Config, folder); err != nil {
		return started, err
	}
	if launch.NoLockfile, err = tree.LacksLockfile(launch.Config); err != nil {
		return started, err
	}
	names, err := m.in.engine.ImageNames(ctx)
	if err != nil {
		return started, err
	}
	defer func() {
		err = errors.Join(err, m.in.engine.ReturnNames(context.WithoutCancel(ctx), *m.in.Project, names))
	}()
	if launch.Gate, err = gate.Open(ctx, m.in.Endpoint.Host, rules); err != nil {
		return started, err
	}
	defer func() { err = errors.Join(err, launch.Gate.Close()) }()
	started, err = devcontainer.Up(ctx, launch)
	switch refusal := launch.Gate.Refusal(); {
	case err == nil || ctx.Err() != nil:
		return started, err
	case errors.Is(err, devcontainer.ErrNoProgram):
		return started, api.Errorf(api.ErrUnavailable, "%w\nOr choose another environment with --in.", err)
	case refusal != nil:
		return started, fmt.Errorf("the devcontainer did not start: %w", refusal)
	}
	return started, m.errDidNotStart(err)
}

// redirect gives a service the sandbox where it asks for the source.
func (m *creation) redirect(ctx context.Context, service string, wanted gate.Bind) (gate.Bind, error) {
	paths, err := m.s.hostPaths(ctx) // initializeCommand may have changed the tree.
	if err != nil {
		return wanted, err
	}
	source, below, err := paths.redirect(wanted.Source)
	if err != nil {
		return wanted, err
	}
	bind := gate.Bind{Source: source, Target: wanted.Target}
	if below != "" {
		bind.Target = path.Join(wanted.Target, below)
		notify.Notef(ctx, "%s binds a directory above the project at %s; that shows only the sandbox, at %s",
			service, phrase.Quote(wanted.Target), phrase.Quote(bind.Target))
	}
	return bind, paths.refuseEscape(service, container.Mount{Source: bind.Source, Target: bind.Target, Writable: true})
}

func (m *creation) checkMount(ctx context.Context, service string, mount container.Mount) error {
	paths, err := m.s.hostPaths(ctx)
	if err != nil {
		return err
	}
	return paths.refuseEscape(service, mount)
}

func (m *creation) errDidNotStart(cause error) error {
	wayOut := "Mend that and run the command again, or choose another environment with --in"
	if !m.s.rec.State().AllowOther {
		wayOut += ". If its user is not root, the sandbox must be mounted with --allow-other"
	}
	return fmt.Errorf("the devcontainer did not start: %w\n%s", cause, wayOut)
}

func (m *creation) errNeedsAllowOther(who string) error {
	var first string
	if os.Geteuid() != 0 {
		first = "Make sure that /etc/fuse.conf has the line \"user_allow_other\". "
	}
	return api.Errorf(api.ErrUnavailable, "%s cannot enter the sandbox, which is open to you alone\n"+
		"%sRun \"snapfs unmount -s %s\" and \"snapfs mount -s %[3]s --allow-other\".", who, first, m.s.rec.Name)
}

// refuseChangedConfig fails if the devcontainer's own files are not the user's.
func (m *creation) refuseChangedConfig(ctx context.Context, present snapshot.Entry) error {
	config, tree := *m.route.config, m.s.projectTree(present)
	if found, err := tree.Find(config.Folder); err == nil && (found == nil || *found != config) {
		return api.Errorf(api.ErrNotFound, "the sandbox has removed %s\n"+
			"Bring it back with \"snapfs restore base PATH\", or use --in host.", phrase.Quote(config.File))
	}
	paths, err := tree.OwnFiles(config)
	m.in.OwnFiles = rawtext.List(paths)
	if err != nil || m.asked.TrustDevcontainer {
		return err
	}
	changed, err := m.s.untrusted(ctx, present, paths)
	if err != nil || len(changed) == 0 {
		return err
	}
	return api.Errorf(api.ErrNeedsForce, "the sandbox has changed the devcontainer's own files, which can run commands on the host%s\n"+
		"Review them with \"snapfs diff\", then run again with --trust-devcontainer.", phrase.Paths(changed))
}

// untrusted lists the files at or below paths that are not as the user has them.
func (s *Set) untrusted(ctx context.Context, present snapshot.Entry, paths []string) (changed []string, err error) {
	rec := s.rec
	opts := changeset.DiffOptions{Paths: paths, NoRenames: true, NoIgnore: true}
	base := rec.Head().Base
	if rec.State().FromRemote {
		base = record.EmptyTree // A base that came with a pull is not the user's either.
	}
	changes, err := changeset.Diff(ctx, rec.Trees, base, present, opts)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	if rec.Source() != "" {
		// The user may have made the same change in the source.
		if source, err := s.sandbox.ImportSource(notify.Silenced(ctx)); err == nil {
			if left, err := changeset.Diff(ctx, rec.Trees, source, present, opts); err == nil && len(left) == 0 {
				return nil, nil
			}
		}
	}
	for _, c := range changes {
		changed = append(changed, c.Path)
	}
	return changed, nil
}
