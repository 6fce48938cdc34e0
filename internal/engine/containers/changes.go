package containers

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// IsInside reports whether one of a sandbox's paths lies in a container. Those
// paths are absolute, and the workspace's are relative.
func IsInside(path string) bool { return strings.HasPrefix(path, "/") }

// Location says where a path lies, in the words of the API.
func Location(path string) string {
	if IsInside(path) {
		return api.InContainer
	}
	return api.InWorkspace
}

// SplitPaths sorts a sandbox's paths by where they lie, and makes all of them relative.
func SplitPaths(paths []string) (workspace, inside []string) {
	for _, path := range paths {
		if IsInside(path) {
			inside = append(inside, path[1:])
		} else {
			workspace = append(workspace, path)
		}
	}
	return workspace, inside
}

// Changes lists what differs in containers, at or below paths if there are any.
func Changes(
	ctx context.Context, trees *snapshot.Store, before, after []snapshot.Container, paths []string,
) (all []changeset.Change, err error) {
	_, wanted := SplitPaths(paths)
	if len(paths) > 0 && len(wanted) == 0 {
		return nil, nil
	}
	opts := changeset.DiffOptions{Paths: wanted, NoIgnore: true}
	var seen []string
	for _, state := range slices.Concat(after, before) {
		from, to := layerAt(before, state), layerAt(after, state)
		if from == to || slices.Contains(seen, state.Environment) {
			continue
		}
		seen = append(seen, state.Environment)
		layers, err := container.Align(trees, from, to)
		if err != nil {
			return nil, err
		}
		changes, err := diffWithOwners(ctx, trees, layers[0].Files, layers[1].Files, opts)
		if err != nil {
			return nil, err
		}
		for _, c := range changes {
			c.Path = "/" + c.Path
			if c.OldPath != "" {
				c.OldPath = "/" + c.OldPath
			}
			all = append(all, c)
		}
	}
	return all, nil
}

// WritePatch writes a patch of changes, of which those inside containers come
// last. Their headers are written as comments, so that git apply skips them.
func WritePatch(ctx context.Context, w io.Writer, trees *snapshot.Store, changes []changeset.Change, opts changeset.PatchOptions) error {
	first := slices.IndexFunc(changes, func(c changeset.Change) bool { return IsInside(c.Path) })
	if first < 0 {
		return changeset.WritePatch(ctx, w, trees, changes, opts)
	}
	if err := changeset.WritePatch(ctx, w, trees, changes[:first], opts); err != nil {
		return err
	}
	if _, err := io.WriteString(w, "# Inside containers; git apply passes over the rest.\n"); err != nil {
		return err
	}
	inside := slices.Clone(changes[first:])
	for i, c := range inside {
		inside[i].Path, inside[i].OldPath = c.Path[1:], strings.TrimPrefix(c.OldPath, "/")
	}
	unexpressed := opts.Unexpressed
	opts.ForPeople, opts.HunkIDs = true, false
	opts.Unexpressed = func(c changeset.Change, why string) {
		c.Path = "/" + c.Path
		unexpressed(c, why)
	}
	for _, c := range inside {
		if ownerChanged(c.Old, c.New) {
			opts.Unexpressed(c, "owner "+ownerOf(c.New))
		}
	}
	r, patch := io.Pipe()
	defer r.Close()
	go func() { patch.CloseWithError(changeset.WritePatch(ctx, patch, trees, inside, opts)) }()
	return commentHeaders(w, bufio.NewReader(r))
}

// commentHeaders copies a patch, with "# " before the headers of its files and hunks.
func commentHeaders(w io.Writer, patch *bufio.Reader) error {
	inHeader := true
	for {
		line, err := patch.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		startsHunk := strings.HasPrefix(line, "@@")
		inHeader = !startsHunk && (inHeader || strings.HasPrefix(line, "diff "))
		if inHeader || startsHunk {
			line = "# " + line
		}
		if _, err := io.WriteString(w, line); err != nil {
			return err
		}
	}
}
