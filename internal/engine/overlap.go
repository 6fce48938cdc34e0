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
// that has none to compare.
type attempt struct {
	s             *sandbox
	base, present snapshot.Entry
	// changes leaves out git's own files and ignored ones. listChanges sets it.
	changes []changeset.Change
}

// canOverlap reports whether the sandbox has files that are yet to be merged into its source.
func canOverlap(s *sandbox) bool {
	if s == nil || !isUsable(s) {
		return false
	}
	can := s.work.Can()
	return !s.rec.InPlace() && !can.Ledger && !can.NoFiles
}

func (a *attempt) listChanges(ctx context.Context) error {
	changes, err := changeset.Diff(ctx, a.s.rec.Trees, a.base, a.present, changeset.DiffOptions{})
	a.changes, _ = changeset.FoldNoise(changes)
	return err
}

// overlaps lists those of others that have changed a file which a has changed too.
func (a attempt) overlaps(ctx context.Context, others []attempt) ([]api.Overlap, error) {
	found := []api.Overlap{}
	for _, other := range others {
		if other.s == a.s || !canOverlap(a.s) || !canOverlap(other.s) || other.present == other.base {
			continue
		}
		paths, err := a.pathsInCommon(ctx, other)
		if err != nil {
			return nil, err
		}
		if len(paths) > 0 {
			found = append(found, api.Overlap{Sandbox: other.s.name, Paths: paths})
		}
	}
	return found, nil
}

func (a attempt) pathsInCommon(ctx context.Context, other attempt) (paths []api.Text, err error) {
	for _, change := range a.changes {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		left := map[string]snapshot.Entry{change.Path: change.New}
		if change.OldPath != "" {
			left[change.OldPath] = snapshot.Entry{}
		}
		for path, ours := range left {
			changed, err := other.changedApartFrom(path, ours)
			if err != nil {
				return nil, err
			}
			if changed {
				paths = append(paths, api.Text(path))
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// changedApartFrom reports whether a has changed path, where another sandbox has theirs.
// A change that a fork inherited is one change and not two. Its time tells it from an
// equal one that was made twice.
func (a attempt) changedApartFrom(path string, theirs snapshot.Entry) (bool, error) {
	if path == "." {
		return false, nil
	}
	now, err := a.s.rec.Trees.Find(a.present, path)
	if err != nil || now.Type == snapshot.TypeOpaque {
		return false, err
	}
	if now.Same(theirs) && (now.IsDir() || now.Mtime == theirs.Mtime) {
		return false, nil
	}
	before, err := a.s.rec.Trees.Find(a.base, path)
	return !now.Same(before), err
}

// overlapsOf compares the uncommitted work of s with that of the project's other sandboxes.
func overlapsOf(ctx context.Context, s *sandbox, base, present snapshot.Entry) ([]api.Overlap, error) {
	rivals := slices.DeleteFunc(projectOf(s), func(other *sandbox) bool { return other == s || !canOverlap(other) })
	if len(rivals) == 0 || !canOverlap(s) {
		return nil, nil
	}
	own := attempt{s: s, base: base, present: present}
	if err := own.listChanges(ctx); err != nil || len(own.changes) == 0 {
		return nil, err
	}
	var others []attempt
	for _, other := range rivals {
		// What reading it has to say is for that sandbox's own status.
		tree, err := other.work.Save(notify.Silenced(ctx))
		if err == nil {
			others = append(others, attempt{s: other, base: other.rec.Head().Base, present: tree})
		} else if !other.rec.Gone() {
			notify.Notef(ctx, "cannot tell whether %s has changed the same files: %v", other.name, err)
		}
	}
	return own.overlaps(ctx, others)
}
