package changeset

import (
	"cmp"
	"context"
	"slices"

	"github.com/snapfs-go/snapfs/snapshot"
)

// An update brings the source's edit of a file that the sandbox has renamed into the
// sandbox under the new name, and into the base under the old one. Whatever takes the
// edit out of the sandbox must take it out of the base too. Otherwise the next commit
// would revert it in the source.

// RestoreBase returns the base of present after paths are restored from past. It is
// [Merger.TakePaths], but also looks after the old names of renamed files. The states
// need no Source.
func (m Merger) RestoreBase(ctx context.Context, present, past Sides, paths []string) (snapshot.Entry, error) {
	base, err := m.TakePaths(ctx, present.Base, past.Base, paths)
	if err != nil {
		return base, err
	}
	edits := map[string]snapshot.Entry{}
	for _, s := range []Sides{present, past} {
		renames, _, err := m.renamesSince(ctx, s.Base, s.Sandbox)
		if err != nil {
			return base, err
		}
		for from, to := range renames {
			if !slices.ContainsFunc(paths, func(path string) bool { return snapshot.Within(to, path) }) {
				continue
			}
			now, then, baseErr := findBoth(m.Trees, base, past.Base, from)
			inSandbox, err := m.Trees.Find(present.Sandbox, from)
			if err := cmp.Or(baseErr, err); err != nil {
				return base, err
			}
			if inSandbox.Exists() || now.Type != snapshot.TypeFile || now.Same(then) {
				continue
			}
			// Unless the restored file is the renamed one, the sandbox has no version of
			// the old name any more. That leaves the base, so that no commit deletes it.
			if s != past {
				then = snapshot.Entry{}
			}
			edits[from] = then
		}
	}
	return m.Trees.Edit(base, edits)
}

// UndoRenamedInBase follows [Merger.UndoBase]. If a commit has since given base the new
// name of a renamed file, it reverses there what happened under the old name from
// before to after. The states need no Source.
func (m Merger) UndoRenamedInBase(ctx context.Context, before, after Sides, base snapshot.Entry) (snapshot.Entry, error) {
	g := m.newMerge(ctx, forBase, CommitOptions{}, trio{after.Base, base, before.Base})
	edits := map[string]snapshot.Entry{}
	for _, s := range []Sides{before, after} {
		renames, _, err := m.renamesSince(ctx, s.Base, s.Sandbox)
		if err != nil {
			return base, err
		}
		for from, to := range renames {
			old, now, baseErr := findBoth(m.Trees, before.Base, after.Base, from)
			committed, err := m.Trees.Find(base, to)
			if err := cmp.Or(baseErr, err); err != nil {
				return base, err
			}
			if old.Type != now.Type || old.Type != committed.Type || old.Same(now) {
				continue
			}
			if edits[to], err = g.file(to, trio{now, committed, old}); err != nil {
				return base, err
			}
		}
	}
	base, err := m.Trees.Edit(base, edits)
	if err != nil {
		return base, err
	}
	return m.splitLinks(base)
}
