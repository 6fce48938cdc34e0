package gitevent

import (
	"cmp"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/snapshot"
)

// looseMoves returns the old and new ids of the refs that changed, if all of them
// are branches with a file of their own on both sides. That is so after most git
// commits, and a log then need not read thousands of packed refs for each. The
// caller knows that HEAD and the packed refs are unchanged.
func (c *change) looseMoves() (moves map[string][2]string, all bool, err error) {
	const longestRef = 128
	moves, all = map[string][2]string{}, true
	var compare func(path string, a, b snapshot.Entry) error
	compare = func(path string, a, b snapshot.Entry) error {
		switch {
		case !all || a.Type == b.Type && a.Content == b.Content:
		case a.IsDir() && b.IsDir():
			return c.trees.DiffDir(a, b, func(a, b snapshot.Entry) error { return compare(path+"/"+a.Name, a, b) })
		case a.Type == snapshot.TypeFile && b.Type == snapshot.TypeFile && max(a.Size, b.Size) <= longestRef && strings.HasPrefix(path, branchPrefix):
			from, fromErr := c.trees.ReadFile(a)
			to, toErr := c.trees.ReadFile(b)
			moves[path] = [2]string{strings.TrimSpace(string(from)), strings.TrimSpace(string(to))}
			all = moves[path][0] != "" && moves[path][1] != ""
			return cmp.Or(fromErr, toErr)
		default:
			all = false
		}
		return nil
	}
	for _, path := range []string{gitstate.StashLog, "refs"} {
		a, errA := c.trees.Find(c.before, path)
		b, errB := c.trees.Find(c.after, path)
		if err := cmp.Or(errA, errB, compare(path, a, b)); err != nil {
			return nil, false, err
		}
	}
	return moves, all, nil
}
