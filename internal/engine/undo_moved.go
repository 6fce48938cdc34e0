package engine

import (
	"context"
	"path/filepath"
	"time"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// clockLag is how far the kernel's stamps on files may be behind the clock.
const clockLag = 20 * time.Millisecond

// spareMovedIn keeps in wanted the real files that the target seems to have
// added, but only moved there from an ignored directory or from outside. The
// undo cannot put them back, so it would delete the user's only copy.
func (u *undoing) spareMovedIn(ctx context.Context, present, wanted snapshot.Entry) (snapshot.Entry, error) {
	s := u.s
	changes, err := changeset.Diff(ctx, s.trees, u.parent.Tree, u.target.Tree, changeset.DiffOptions{})
	if err != nil {
		return wanted, err
	}
	// A checkpoint may repeat a tree without having looked at the files.
	seen := u.parent.Time
	for c, err := range s.trees.History(u.parent) {
		if err != nil {
			return wanted, err
		}
		if c.Tree != u.parent.Tree {
			break
		}
		seen = c.Time
	}
	known := map[uint64]bool{}
	for _, c := range changes {
		known[c.Old.Ino] = true
	}
	var paths []string
	for _, c := range changes {
		if c.Status != changeset.Added && c.Status != changeset.Renamed || c.New.IsDir() || known[c.New.Ino] ||
			!onlyCopyFromBefore(filepath.Join(s.source(), c.Path), seen.Add(-clockLag)) {
			continue
		}
		if e, err := s.trees.Find(wanted, c.Path); err != nil {
			return wanted, err
		} else if !e.Exists() {
			paths = append(paths, c.Path)
		}
	}
	if len(paths) == 0 {
		return wanted, nil
	}
	notify.Notef(ctx, "kept what checkpoint %d moved in from an ignored directory or from outside; move it back yourself:%s",
		u.target.Number, bullets(quoteAll(paths)))
	return s.merger().TakePaths(ctx, wanted, present, paths)
}
