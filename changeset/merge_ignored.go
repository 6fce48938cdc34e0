package changeset

import (
	"cmp"
	"slices"

	"github.com/snapfs-go/snapfs/snapshot"
)

// isIgnoredUnit reports whether path is an ignored unit that ours may have
// changed too. The walk meets the topmost ignored directory first.
func (g *treeMerge) isIgnoredUnit(path string, s trio) (bool, error) {
	if path == "" || g.purpose == forBase || sameThroughout(s.base, s.ours) {
		return false, nil
	}
	for _, rules := range g.ignoredBy {
		if ignored, err := rules.ignored(path, s.ours.IsDir() || s.theirs.IsDir()); err != nil || !ignored {
			return false, err
		}
	}
	return true, nil
}

// ignoredUnit merges something ignored, which has one side's state or the
// other's: half of each would be a broken installation or build.
func (g *treeMerge) ignoredUnit(path string, s trio) (snapshot.Entry, error) {
	oursChanged, oursErr := treeChanged(g.Trees, s.base, s.ours)
	theirsChanged, theirsErr := treeChanged(g.Trees, s.base, s.theirs)
	differ, differErr := treeChanged(g.Trees, s.ours, s.theirs)
	switch err := cmp.Or(oursErr, theirsErr, differErr); {
	case err != nil || !theirsChanged || !differ:
		return s.ours, err
	case !oursChanged || g.forcedByName(path):
		return g.take(path, s.ours, s.theirs)
	}
	g.held = append(g.held, path)
	g.noteKeptWhole(path)
	return s.ours, nil
}

// forcedByName reports whether the user forced this very path. Forcing a
// conflict in some text file must not also replace their database.
func (g *treeMerge) forcedByName(path string) bool {
	return g.opts.Force && slices.Contains(g.opts.Paths, path)
}

func (g *treeMerge) noteKeptWhole(path string) {
	switch g.purpose {
	case forCommit:
		g.note(path, `%s is ignored and changed on both sides: the source keeps its own, and the sandbox's stays uncommitted. To replace the source's, run "snapfs commit --force" with its path.`)
	case forUpdate:
		g.note(path, `%s is ignored and changed on both sides: the sandbox keeps its own. To get the source's, run "snapfs restore base" with its path, then update again.`)
	default:
		g.note(path, "%s is ignored and has changed again since, so it was left as it is.")
	}
}
