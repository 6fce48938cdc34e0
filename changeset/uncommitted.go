package changeset

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/sys/dirwrite"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Uncommitted returns the paths at which the sandbox holds work that the base
// lacks. New ignored files and sockets are no work. A git directory is listed if
// it has new commits, stashes, staged content, settings or hooks, but not for a
// refreshed index, a fetch or a repacking.
func Uncommitted(ctx context.Context, trees *snapshot.Store, base, sandbox snapshot.Entry) ([]string, error) {
	rules := newIgnorer(trees, sandbox)
	var paths []string
	var walk func(path string, a, b snapshot.Entry) error
	walk = func(path string, a, b snapshot.Entry) error {
		if !a.Visible() {
			a = snapshot.Entry{}
		}
		if err := ctx.Err(); err != nil || b.Type == snapshot.TypeOpaque {
			return err
		}
		if same, err := alike(trees, a, b); err != nil || same {
			return err
		}
		if !a.Exists() {
			if ignored, err := rules.ignored(path, b.IsDir()); err != nil || ignored || dirwrite.IsEndpoint(b) {
				return err
			}
		}
		if b.Name == ".git" && (a.IsDir() || b.IsDir()) {
			work, err := gitWork(trees, path, a, b)
			if work {
				paths = append(paths, path)
			}
			return err
		}
		// A new directory is told by what it holds, if it holds anything.
		if !a.Same(b) && (a.Exists() || !b.IsDir() || b.Content.IsZero()) {
			paths = append(paths, path)
		}
		if !b.IsDir() {
			return nil
		}
		return trees.DiffDir(a, b, func(a, b snapshot.Entry) error { return walk(snapshot.Join(path, b.Name), a, b) })
	}
	err := walk("", base, sandbox)
	return paths, err
}
