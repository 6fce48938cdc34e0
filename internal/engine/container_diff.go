package engine

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

func locationOf(path string) string {
	if inContainer(path) {
		return api.InContainer
	}
	return api.InWorkspace
}

// containerChanges lists what differs in containers, at or below paths if there are any.
func (s *sandbox) containerChanges(ctx context.Context, before, after []snapshot.Container, paths []string) (all []changeset.Change, err error) {
	_, wanted := splitPaths(paths)
	if len(paths) > 0 && len(wanted) == 0 {
		return nil, nil
	}
	var seen []string
	for _, state := range slices.Concat(after, before) {
		from, to := layerAt(before, state), layerAt(after, state)
		if from == to || slices.Contains(seen, state.Environment) {
			continue
		}
		seen = append(seen, state.Environment)
		layers, err := container.Align(s.trees, from, to)
		if err != nil {
			return nil, err
		}
		changes, err := changeset.Diff(ctx, s.trees, layers[0].Files, layers[1].Files, changeset.DiffOptions{Paths: wanted, NoIgnore: true})
		if err != nil {
			return nil, err
		}
		for _, c := range changes {
			if c.Path = "/" + c.Path; c.OldPath != "" {
				c.OldPath = "/" + c.OldPath
			}
			all = append(all, c)
		}
	}
	return all, nil
}

// containerChangesOf lists what one checkpoint changed in containers.
func (s *sandbox) containerChangesOf(ctx context.Context, c *snapshot.Checkpoint, paths []string) ([]changeset.Change, error) {
	if len(c.Containers) == 0 {
		return nil, nil
	}
	parent, err := s.parentOf(c)
	if err != nil {
		return nil, err
	}
	return s.containerChanges(ctx, parent.Containers, c.Containers, paths)
}

// askedContainerChanges lists the containers' part of a diff.
func (s *sandbox) askedContainerChanges(ctx context.Context, req api.DiffRequest, paths []string) ([]changeset.Change, error) {
	if req.Of != "" {
		c, err := s.checkpointAt(req.Of)
		if err != nil {
			return nil, err
		}
		return s.containerChangesOf(ctx, c, paths)
	}
	from, err := s.outline(ctx, cmp.Or(req.From, baseRev))
	if err != nil {
		return nil, err
	}
	to, err := s.containersAt(ctx, req.To)
	if err != nil {
		return nil, err
	}
	return s.containerChanges(ctx, from.containers(), to, paths)
}

// containersAt returns the states at a revision, or with "" the present ones.
// The caller does not hold sandbox.op.
func (s *sandbox) containersAt(ctx context.Context, rev string) ([]snapshot.Container, error) {
	if rev != "" {
		at, err := s.outline(ctx, rev)
		return at.containers(), err
	}
	if boxes, err := s.usableBoxes(); err != nil || len(boxes) == 0 {
		return s.head().Containers, err
	}
	if err := s.begin(ctx); err != nil {
		return nil, err
	}
	defer s.unlock()
	return s.containersNow(ctx, survey{})
}

// writePatch writes the changes inside containers last, with comments for
// headers, so that git apply passes over them.
func (s *sandbox) writePatch(ctx context.Context, w io.Writer, changes []changeset.Change, opts changeset.PatchOptions) error {
	first := slices.IndexFunc(changes, func(c changeset.Change) bool { return inContainer(c.Path) })
	if first < 0 {
		return changeset.WritePatch(ctx, w, s.trees, changes, opts)
	}
	if err := changeset.WritePatch(ctx, w, s.trees, changes[:first], opts); err != nil {
		return err
	}
	changes = slices.Clone(changes[first:])
	for i, c := range changes {
		changes[i].Path, changes[i].OldPath = c.Path[1:], strings.TrimPrefix(c.OldPath, "/")
	}
	unexpressed := opts.Unexpressed
	opts.ForPeople, opts.Unexpressed = true, func(c changeset.Change, why string) {
		c.Path = "/" + c.Path
		unexpressed(c, why)
	}
	r, patch := io.Pipe()
	defer r.Close()
	go func() { patch.CloseWithError(changeset.WritePatch(ctx, patch, s.trees, changes, opts)) }()
	_, err := io.WriteString(w, "# Inside containers; git apply passes over the rest.\n")
	for lines, header := bufio.NewReader(r), true; err == nil; {
		var line string
		if line, err = lines.ReadString('\n'); err != nil {
			break
		}
		hunk := strings.HasPrefix(line, "@@")
		if header = !hunk && (header || strings.HasPrefix(line, "diff ")); header || hunk {
			line = "# " + line
		}
		_, err = io.WriteString(w, line)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func errUnchangedInContainers(at string) error {
	return api.Errorf(api.ErrNotFound, "%s lies outside the sandbox, and is no file that has changed in its containers\n\"snapfs diff --name-status\" lists those.", phrase.Quote(at))
}
