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

// WithOldNames returns paths, and the base's name of each file at or below them that
// the sandbox has renamed in one of states. A restore by path takes these from the
// older base. The states need no Source.
func (m Merger) WithOldNames(ctx context.Context, paths []string, states ...Sides) ([]string, error) {
	all := slices.Clone(paths)
	for _, s := range states {
		renames, _, err := m.renamesSince(ctx, s.Base, s.Sandbox)
		if err != nil {
			return nil, err
		}
		for from, to := range renames {
			if slices.ContainsFunc(paths, func(path string) bool { return snapshot.Within(to, path) }) {
				all = append(all, from)
			}
		}
	}
	return all, nil
}

// CarriedEdits lists the sandbox's renamed files whose old names changed in the base
// from one state to the next. The states need no Source.
//
// A commit may since have given the base the new names. So the bases that go to
// [Merger.UndoBase] must have these paths as their sandboxes do.
func (m Merger) CarriedEdits(ctx context.Context, before, after Sides) ([]string, error) {
	var paths []string
	for _, s := range []Sides{before, after} {
		renames, _, err := m.renamesSince(ctx, s.Base, s.Sandbox)
		if err != nil {
			return nil, err
		}
		for from, to := range renames {
			oldBase, newBase, baseErr := findBoth(m.Trees, before.Base, after.Base, from)
			old, now, err := findBoth(m.Trees, before.Sandbox, after.Sandbox, to)
			if err := cmp.Or(baseErr, err); err != nil {
				return nil, err
			}
			if oldBase.Type == newBase.Type && !oldBase.Same(newBase) && old.Type == now.Type {
				paths = append(paths, to)
			}
		}
	}
	return paths, nil
}
