package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// lacking returns those of paths that tree is known not to show.
func (s *sandbox) lacking(tree snapshot.Entry, paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		e, err := s.trees.Find(tree, path)
		return err != nil || e.Visible()
	})
}

// noteAbsent names the paths that tree lacks, since an empty answer about a
// mistyped one would pass for "unchanged".
func (s *sandbox) noteAbsent(ctx context.Context, tree snapshot.Entry, paths []string, where string) {
	for _, path := range s.lacking(tree, paths) {
		if out := s.leftOutAt(tree, path); out != "" {
			notify.Notef(ctx, "%s was left out of the sandbox", phrase.Quote(out))
		} else {
			notify.Notef(ctx, "there is no %s in %s", phrase.Quote(path), where)
		}
	}
}

// leftOutAt returns the opaque entry at or above path, if there is one.
func (s *sandbox) leftOutAt(tree snapshot.Entry, path string) (dir string) {
	for name := range strings.SplitSeq(path, "/") {
		dir = snapshot.Join(dir, name)
		if e, err := s.trees.Find(tree, dir); err == nil && e.Type == snapshot.TypeOpaque {
			return dir
		}
	}
	return ""
}
