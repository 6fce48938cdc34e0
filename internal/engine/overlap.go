package engine

import (
	"context"
	"slices"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// attempt is the uncommitted work of one sandbox. The zero value stands for a sandbox
// that has no files to compare.
type attempt struct {
	name string
	// changes leaves out git's own files and ignored ones.
	changes []changeset.Change
	// edits has the same by path. A rename is a deletion and an addition.
	edits map[string]edit
}

// edit is what stands at one path in a sandbox's base, and what stands there now.
type edit struct{ base, now snapshot.Entry }

func newAttempt(ctx context.Context, s *sandbox, base, present snapshot.Entry) (attempt, error) {
	changes, err := changeset.Diff(ctx, s.rec.Trees, base, present, changeset.DiffOptions{})
	if err != nil {
		return attempt{}, err
	}
	a := attempt{name: s.name, edits: map[string]edit{}}
	a.changes, _ = changeset.FoldNoise(changes)
	for _, c := range a.changes {
		if c.OldPath == "" {
			a.edits[c.Path] = edit{c.Old, c.New}
			continue
		}
		a.edits[c.OldPath] = edit{base: c.Old}
		a.edits[c.Path] = edit{now: c.New}
	}
	return a, nil
}

// overlaps reports whether two sandboxes have changed a path independently.
func (e edit) overlaps(other edit) bool {
	// One that began from the other's result only builds on it.
	if e.base.Same(other.now) || other.base.Same(e.now) {
		return false
	}
	// A change that a fork inherited is one change. Its time tells it from an equal
	// one that was made twice.
	inherited := e.now.Same(other.now) && (e.now.IsDir() || e.now.Mtime == other.now.Mtime)
	return !inherited
}

// overlaps lists those of others that have changed a file which a has changed too.
func (a attempt) overlaps(others []attempt) []api.Overlap {
	found := []api.Overlap{}
	for _, other := range others {
		if other.name == a.name {
			continue
		}
		var paths []api.Text
		for path, ours := range a.edits {
			if theirs, changed := other.edits[path]; changed && ours.overlaps(theirs) {
				paths = append(paths, api.Text(path))
			}
		}
		if len(paths) > 0 {
			slices.Sort(paths)
			found = append(found, api.Overlap{Sandbox: other.name, Paths: paths})
		}
	}
	return found
}

// overlapsOf compares the uncommitted work of s with that of the project's other sandboxes.
func overlapsOf(ctx context.Context, s *sandbox, base, present snapshot.Entry) ([]api.Overlap, error) {
	rivals := slices.DeleteFunc(projectOf(s), func(other *sandbox) bool { return other == s || !isUsable(other) || other.work.Can().Ledger })
	if len(rivals) == 0 || s.work.Can().Ledger {
		return nil, nil
	}
	own, err := newAttempt(ctx, s, base, present)
	if err != nil || len(own.edits) == 0 {
		return nil, err
	}
	var others []attempt
	for _, rival := range rivals {
		other, err := own.editsIn(ctx, rival)
		if err == nil {
			others = append(others, other)
		} else if !rival.rec.Gone() {
			notify.Notef(ctx, "cannot tell whether %s has changed the same files: %v", rival.name, err)
		}
	}
	return own.overlaps(others), nil
}

// editsIn returns another sandbox's work at just the paths that a has changed. So the
// cost does not grow with all else that the other holds, such as installed packages.
func (a attempt) editsIn(ctx context.Context, other *sandbox) (attempt, error) {
	out := attempt{name: other.name, edits: map[string]edit{}}
	// What reading it has to say is for that sandbox's own status.
	present, err := other.work.Save(notify.Silenced(ctx))
	base := other.rec.Head().Base
	if err != nil || present == base {
		return out, err
	}
	for path := range a.edits {
		var e edit
		if e.base, err = other.rec.Trees.Find(base, path); err != nil {
			return out, err
		}
		if e.now, err = other.rec.Trees.Find(present, path); err != nil {
			return out, err
		}
		if !e.base.Same(e.now) && e.now.Type != snapshot.TypeOpaque {
			out.edits[path] = e
		}
	}
	return out, ctx.Err()
}
