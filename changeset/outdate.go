package changeset

import (
	"context"

	"github.com/snapfs-go/snapfs/snapshot"
)

// Outdate prepares a tree that holds build products from another state, builtIn.
// Builds go by times, and would take such a product for a fresh one. So each file
// that differs from builtIn's gets the present time, and no other file stays older
// than it is there. Ignored paths and git's directories keep their times.
func (m Merger) Outdate(ctx context.Context, tree, builtIn snapshot.Entry) (snapshot.Entry, error) {
	rules := newIgnorer(m.Trees, tree)
	edits := map[string]snapshot.Entry{}
	var visit func(dir string, old, e snapshot.Entry) error
	visit = func(dir string, old, e snapshot.Entry) error {
		if err := ctx.Err(); err != nil || !e.Visible() || e.Name == ".git" {
			return err
		}
		path := snapshot.Join(dir, e.Name)
		if ignored, err := rules.ignored(path, e.IsDir()); err != nil || ignored {
			return err
		}
		if e.IsDir() {
			return m.Trees.DiffDir(old, e, func(a, b snapshot.Entry) error { return visit(path, a, b) })
		}
		earliest := snapshot.TimeOf(m.Now)
		if old.SameData(e) {
			earliest = old.Mtime
		}
		if e.Mtime.Std().Before(earliest.Std()) {
			e.Mtime = earliest
			edits[path] = e
		}
		return nil
	}
	err := m.Trees.DiffDir(builtIn, tree, func(a, b snapshot.Entry) error { return visit("", a, b) })
	if err != nil || len(edits) == 0 {
		return tree, err
	}
	if tree, err = m.Trees.Edit(tree, edits); err != nil {
		return tree, err
	}
	return m.splitLinks(tree)
}
