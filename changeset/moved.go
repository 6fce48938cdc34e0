package changeset

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/git/ignore"
	"github.com/snapfs-go/snapfs/internal/sys/dirwrite"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Moved returns the paths at which someone has worked between two states of a
// source. Ignored files and sockets do not count. A git directory counts as it does
// for [Uncommitted], so not for a refreshed index, a fetch or a repacking.
func (m Merger) Moved(ctx context.Context, before, after snapshot.Entry) (paths []string, err error) {
	changes, err := Diff(ctx, m.Trees, before, after, DiffOptions{NoRenames: true, NoIgnore: true})
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	from, to := newIgnorer(m.Trees, before), newIgnorer(m.Trees, after)
	if m.UserRules {
		rules := ignore.OfUser(ctx)
		from.user, to.user = &rules, &rules
	}
	if err := markIgnoredChanges(ctx, from, to, changes); err != nil {
		return nil, err
	}
	judged := map[string]bool{}
	for _, c := range changes {
		dir, inGit := gitDirOf(c.Path)
		if !inGit && !c.Ignored && !dirwrite.IsEndpoint(c.Old) && !dirwrite.IsEndpoint(c.New) {
			paths = append(paths, c.Path)
		}
		if !inGit || judged[dir] {
			continue
		}
		judged[dir] = true
		a, b, err := findBoth(m.Trees, before, after, dir)
		if err != nil {
			return nil, err
		}
		work, err := gitWork(m.Trees, dir, a, b)
		if err != nil {
			return nil, err
		}
		if work {
			paths = append(paths, dir)
		}
	}
	return paths, nil
}
