package engine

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
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// devcontainer builds and starts the route's devcontainer.
func (m *making) devcontainer(ctx context.Context) error {
	s, b, config := m.s, m.b, *m.r.config
	if s.now().Strategy != strategy.Snapshot {
		return api.Errorf(api.ErrUnsupported, "a devcontainer needs the strategy %s, and %s has %s\nMake a sandbox with --strategy %[1]s, or use --in host.",
			strategy.Snapshot, s.name, s.now().Strategy)
	}
	if !b.Endpoint.Local() {
		return api.Errorf(api.ErrUnsupported, "a devcontainer must bind the sandbox, which the engine at %s cannot\nUse a local engine, or --in image:REF.", b.Endpoint.Host)
	}
	if !s.bindable(b.Endpoint, "") {
		return s.errNeedsOthers("the container engine")
	}
	present, err := s.present(ctx)
	if err != nil {
		return err
	}
	if err := s.vetDevcontainer(ctx, present, config, m.x.TrustDevcontainer); err != nil {
		return err
	}
	git, err := s.trees.Lookup(present, ".git")
	if err != nil {
		return err
	}
	project := "snapfs-" + strings.ToLower(rand.Text()[:12])
	if m.former.Project != nil {
		project = m.former.Project.Name // and so its volumes
	}
	launch := devcontainer.Launch{
		Config: config, Root: s.path(), Repository: git.IsDir(), Label: container.LabelProject + "=" + project, Project: project,
		// What they did is in the state that comes next.
		SkipHooks: m.inherited != nil,
		Env:       append(slices.Clone(environOf(m.x)), "DOCKER_HOST="+b.Endpoint.Host),
	}
	// Recorded first, so that a crash leaves nothing that nobody knows of.
	if b.Project = (&container.Project{Name: project, Images: launch.ImageMark()}); m.former.Project == nil {
		if err := s.putBox(b); err != nil {
			return err
		}
	}
	notify.Notef(ctx, "starting the devcontainer of %s", phrase.Quote(config.File))
	started, err := devcontainer.Up(ctx, launch)
	if errors.Is(err, devcontainer.ErrNoProgram) {
		return api.Errorf(api.ErrUnavailable, "%w\nOr choose another environment with --in.", err)
	} else if err != nil {
		err = fmt.Errorf("the devcontainer did not start: %w\nMend that and run the command again, or choose another environment with --in", err)
		if !s.now().AllowOther {
			err = fmt.Errorf("%w. If its user is not root, the sandbox must be mounted with --allow-other", err)
		}
		return err
	}
	if b.c, err = m.dock.Open(ctx, s.trees, started.ID); err != nil {
		return err
	}
	b.User, b.Env, b.Workspace = started.User, started.Env(b.c.Settings.Config.Env), started.Workspace
	b.Folder, b.Bound, m.imageName = api.Text(config.Folder), s.now().Path, b.c.ImageName()
	if !s.bindable(b.Endpoint, b.User) {
		return s.errNeedsOthers("the devcontainer's user " + phrase.Quote(b.User))
	}
	if err := s.refuseSourceBinds(b.c); err != nil {
		return err
	}
	if !slices.ContainsFunc(b.c.Mounts(), func(mount container.Mount) bool {
		return overlap(mount.Target, b.Workspace) && overlap(mount.Source, s.path())
	}) {
		return api.Errorf(api.ErrUnsupported, "the devcontainer's workspace %s is not a bind of the project\nMend its workspaceMount or its Compose file, or use --in image:REF.",
			phrase.Quote(b.Workspace))
	}
	return nil
}

func (s *sandbox) errNeedsOthers(who string) error {
	var first string
	if os.Geteuid() != 0 {
		first = "Make sure that /etc/fuse.conf has the line \"user_allow_other\". "
	}
	return api.Errorf(api.ErrUnavailable, "%s cannot enter the sandbox, which is open to you alone\n"+
		"%sRun \"snapfs unmount -s %s\" and \"snapfs mount -s %[3]s --allow-other\".", who, first, s.name)
}

// vetDevcontainer stops a devcontainer whose own files are not the user's.
func (s *sandbox) vetDevcontainer(ctx context.Context, present snapshot.Entry, config devcontainer.Config, trusted bool) error {
	if e, err := s.projectTree(present).Find(config.Folder); err == nil && (e == nil || *e != config) {
		return api.Errorf(api.ErrNotFound, "the sandbox has removed %s\nBring it back with \"snapfs restore base PATH\", or use --in host.", phrase.Quote(config.File))
	}
	paths, err := s.projectTree(present).OwnFiles(config)
	if err != nil || trusted {
		return err
	}
	differing := func(from snapshot.Entry) ([]changeset.Change, error) {
		return changeset.Diff(ctx, s.trees, from, present, changeset.DiffOptions{Paths: paths, NoRenames: true, NoIgnore: true})
	}
	// A base that came with a pull is no more the user's than the rest.
	base := s.head().Base
	if s.now().Travelled {
		base = emptyTree
	}
	changes, err := differing(base)
	if err != nil || len(changes) == 0 {
		return err
	}
	if s.source() != "" {
		// The user may have made the same change in the source.
		if source, err := s.importSource(notify.To(ctx, notify.Listener{})); err == nil {
			if left, err := differing(source); err == nil && len(left) == 0 {
				return nil
			}
		}
	}
	var lines []string
	for _, c := range changes {
		lines = append(lines, phrase.Quote(c.Path))
	}
	return api.Errorf(api.ErrNeedsForce, "the sandbox has changed the devcontainer's own files, which can run commands on the host%s\n"+
		"Review them with \"snapfs diff\", then run again with --trust-devcontainer.", bullets(lines))
}
