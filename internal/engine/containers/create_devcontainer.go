package containers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/engine/containers/devcontainer"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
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
	if err := m.s.refuseSourceBinds(in.c); err != nil {
		return err
	}
	overlap := func(a, b string) bool { return abspath.Within(a, b) || abspath.Within(b, a) }
	for _, mount := range in.c.Mounts() {
		if overlap(mount.Target, in.Workspace) && overlap(mount.Source, rec.Path()) {
			return nil
		}
	}
	return api.Errorf(api.ErrUnsupported, "the devcontainer's workspace %s is not a bind of the project\n"+
		"Mend its workspaceMount or its Compose file, or use --in image:REF.", phrase.Quote(in.Workspace))
}

// launch has the devcontainer program start the container, and fills the instance in.
func (m *creation) launch(ctx context.Context, present snapshot.Entry) error {
	rec, in, config := m.s.rec, m.in, *m.route.config
	git, err := rec.Trees.Lookup(present, ".git")
	if err != nil {
		return err
	}
	project := "snapfs-" + strings.ToLower(rand.Text()[:12])
	if m.former.Project != nil {
		project = m.former.Project.Name // The same name gives it the same volumes.
	}
	launch := devcontainer.Launch{
		Config: config, Root: rec.Path(), Repository: git.IsDir(), Label: container.LabelProject + "=" + project, Project: project,
		// An inherited state already holds what the hooks did.
		SkipHooks: m.inherited != nil,
		Env:       append(slices.Clone(m.environ), "DOCKER_HOST="+in.Endpoint.Host),
	}
	in.Project = &container.Project{Name: project, Images: launch.ImageMark()}
	// The project is saved first, so that what a crash leaves of it can be found.
	if m.former.Project == nil {
		if err := in.save(); err != nil {
			return err
		}
	}
	notify.Notef(ctx, "starting the devcontainer of %s", phrase.Quote(config.File))
	started, err := devcontainer.Up(ctx, launch)
	if errors.Is(err, devcontainer.ErrNoProgram) {
		return api.Errorf(api.ErrUnavailable, "%w\nOr choose another environment with --in.", err)
	}
	if err != nil {
		wayOut := "Mend that and run the command again, or choose another environment with --in"
		if !rec.State().AllowOther {
			wayOut += ". If its user is not root, the sandbox must be mounted with --allow-other"
		}
		return fmt.Errorf("the devcontainer did not start: %w\n%s", err, wayOut)
	}
	if in.c, err = in.engine.Open(ctx, rec.Trees, started.ID); err != nil {
		return err
	}
	in.User, in.Env, in.Workspace = started.User, started.Env(in.c.Settings.Config.Env), started.Workspace
	in.Folder, in.Bound, m.imageName = api.Text(config.Folder), rec.State().Path, in.c.ImageName()
	return nil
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
	rec, config, tree := m.s.rec, *m.route.config, m.s.projectTree(present)
	if found, err := tree.Find(config.Folder); err == nil && (found == nil || *found != config) {
		return api.Errorf(api.ErrNotFound, "the sandbox has removed %s\n"+
			"Bring it back with \"snapfs restore base PATH\", or use --in host.", phrase.Quote(config.File))
	}
	paths, err := tree.OwnFiles(config)
	if err != nil || m.asked.TrustDevcontainer {
		return err
	}
	opts := changeset.DiffOptions{Paths: paths, NoRenames: true, NoIgnore: true}
	base := rec.Head().Base
	if rec.State().FromRemote {
		base = record.EmptyTree // A base that came with a pull is not the user's either.
	}
	changes, err := changeset.Diff(ctx, rec.Trees, base, present, opts)
	if err != nil || len(changes) == 0 {
		return err
	}
	if rec.Source() != "" {
		// The user may have made the same change in the source.
		if source, err := m.s.sandbox.ImportSource(notify.Silenced(ctx)); err == nil {
			if left, err := changeset.Diff(ctx, rec.Trees, source, present, opts); err == nil && len(left) == 0 {
				return nil
			}
		}
	}
	var changed []string
	for _, c := range changes {
		changed = append(changed, c.Path)
	}
	return api.Errorf(api.ErrNeedsForce, "the sandbox has changed the devcontainer's own files, which can run commands on the host%s\n"+
		"Review them with \"snapfs diff\", then run again with --trust-devcontainer.", phrase.Paths(changed))
}
