package history

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/engine/workspace"
	"github.com/snapfs-go/snapfs/internal/git/gitevent"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// sampleSize is how many changes a summary names.
const sampleSize = 8

// Span returns the trees between which c's changes lie: the source's if c
// changed the source, and otherwise the sandbox's.
func (h *History) Span(c *snapshot.Checkpoint) (before, after snapshot.Entry, err error) {
	if c.Source != nil {
		return c.Source.Before, c.Source.After, nil
	}
	parent, err := h.rec.Parent(c)
	if err != nil {
		return before, after, err
	}
	return parent.Tree, c.Tree, nil
}

// ContainerChanges lists what c changed in containers, at paths if there are any.
func (h *History) ContainerChanges(ctx context.Context, c *snapshot.Checkpoint, paths []string) ([]changeset.Change, error) {
	if len(c.Containers) == 0 {
		return nil, nil
	}
	parent, err := h.rec.Parent(c)
	if err != nil {
		return nil, err
	}
	return containers.Changes(ctx, h.rec.Trees, parent.Containers, c.Containers, paths)
}

// Changed reports whether c changed anything at paths, or at all if there are none.
func (h *History) Changed(ctx context.Context, c *snapshot.Checkpoint, paths []string) (bool, error) {
	inside, err := h.ContainerChanges(ctx, c, paths)
	paths, inContainers := containers.SplitPaths(paths)
	if err != nil || len(inside) > 0 || len(paths) == 0 && len(inContainers) > 0 {
		return len(inside) > 0, err
	}
	before, after, err := h.Span(c)
	if err != nil {
		return false, err
	}
	if !h.hasFiles() {
		changes, err := workspace.LedgerChanges(h.rec.Trees, before, after, paths)
		return len(changes) > 0, err
	}
	return changeset.Differs(ctx, h.rec.Trees, before, after, paths)
}

// List lists every change between two trees, and marks those that its folds count.
func (h *History) List(ctx context.Context, before, after snapshot.Entry) (api.Diff, error) {
	changes, err := changeset.Diff(ctx, h.rec.Trees, before, after, changeset.DiffOptions{})
	shown, folds := h.Fold(before, after, changes)
	unfolded := make(map[string]bool, len(shown))
	for _, c := range shown {
		unfolded[c.Path] = true
	}
	out := api.Diff{Changes: DescribeChanges(changes), Folds: folds}
	for i, c := range changes {
		out.Changes[i].Folded = !unfolded[c.Path]
	}
	return out, err
}

// Summarize counts the changes between two trees, with those inside containers,
// and names a few. Deletions come first, since they are the easiest to overlook.
func (h *History) Summarize(ctx context.Context, before, after snapshot.Entry, inside []changeset.Change) (api.Summary, error) {
	return h.summarize(ctx, before, after, inside, gitevent.Thorough)
}

func (h *History) summarize(ctx context.Context, before, after snapshot.Entry, inside []changeset.Change, effort gitevent.Effort,
) (sum api.Summary, err error) {
	if !h.hasFiles() {
		changes, err := workspace.LedgerChanges(h.rec.Trees, before, after, nil)
		sum.Modified, sum.Sample = len(changes), changes[:min(len(changes), sampleSize)]
		return sum, err
	}
	changes, err := changeset.Diff(ctx, h.rec.Trees, before, after, changeset.DiffOptions{})
	changes, sum.Folds = h.fold(before, after, changes, effort)
	changes = append(changes, inside...)
	var deleted, others []changeset.Change
	for _, c := range changes {
		switch c.Status {
		case changeset.Deleted:
			sum.Deleted++
			deleted = append(deleted, c)
			continue
		case changeset.Added:
			sum.Added++
		case changeset.Renamed:
			sum.Renamed++
		default:
			sum.Modified++
		}
		others = append(others, c)
	}
	sum.Sample = DescribeChanges(append(deleted, others...)[:min(len(changes), sampleSize)])
	return sum, err
}

// Summary sums up c's changes. If it cannot, it says so in a note and returns nil.
func (h *History) Summary(ctx context.Context, c *snapshot.Checkpoint) *api.Summary {
	before, after, spanErr := h.Span(c)
	inside, insideErr := h.ContainerChanges(ctx, c, nil)
	sum, err := h.summarize(ctx, before, after, inside, gitevent.Quick)
	if err := cmp.Or(spanErr, insideErr, err); err != nil {
		notify.Notef(ctx, "cannot list the changes of checkpoint %d: %v", c.Number, err)
		return nil
	}
	return &sum
}

// Fold takes git's directories and ignored paths out of the changes between two
// trees. It counts them, and says what happened in each git directory.
func (h *History) Fold(before, after snapshot.Entry, changes []changeset.Change) ([]changeset.Change, []api.Fold) {
	return h.fold(before, after, changes, gitevent.Thorough)
}

func (h *History) fold(before, after snapshot.Entry, changes []changeset.Change, effort gitevent.Effort) (shown []changeset.Change, out []api.Fold) {
	shown, folds := changeset.FoldNoise(changes)
	for _, f := range folds {
		counts := api.Counts{Added: f.Added, Modified: f.Modified, Deleted: f.Deleted}
		fold := api.Fold{Path: api.Text(f.Path), Git: f.Git, Counts: counts}
		if f.Git {
			fold.Events = h.gitEvents(before, after, f.Path, effort)
		}
		out = append(out, fold)
	}
	return shown, out
}

// DescribeChanges returns changes as the API gives them.
func DescribeChanges(changes []changeset.Change) []api.Change {
	out := make([]api.Change, len(changes))
	for i, c := range changes {
		out[i] = api.Change{
			Status: string(c.Status), Location: containers.Location(c.Path), Ignored: c.Ignored, Directory: c.Old.IsDir() || c.New.IsDir(),
		}
		out[i].SetPaths(c.Path, c.OldPath)
	}
	return out
}

// Lacking returns those of paths that tree is known not to show.
func (h *History) Lacking(tree snapshot.Entry, paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		e, err := h.rec.Trees.Find(tree, path)
		return err != nil || e.Visible()
	})
}

// NoteAbsent names the paths that tree lacks, since an empty answer about a
// mistyped one would pass for "unchanged".
func (h *History) NoteAbsent(ctx context.Context, tree snapshot.Entry, paths []string, where string) {
	for _, path := range h.Lacking(tree, paths) {
		if dir := h.leftOutAt(tree, path); dir != "" {
			notify.Notef(ctx, "%s was left out of the sandbox", phrase.Quote(dir))
		} else {
			notify.Notef(ctx, "there is no %s in %s", phrase.Quote(path), where)
		}
	}
}

// leftOutAt returns the opaque entry at or above path, if there is one.
func (h *History) leftOutAt(tree snapshot.Entry, path string) (dir string) {
	for name := range strings.SplitSeq(path, "/") {
		dir = snapshot.Join(dir, name)
		if e, err := h.rec.Trees.Find(tree, dir); err == nil && e.Type == snapshot.TypeOpaque {
			return dir
		}
	}
	return ""
}
