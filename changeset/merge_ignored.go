package changeset

import (
	"cmp"
	"slices"

	"github.com/snapfs-go/snapfs/internal/git/ignore"
	"github.com/snapfs-go/snapfs/snapshot"
)

// addUserRules adds the user's global ignore rules to those of both sides. Finding
// them runs git, so that is done only if the sides' changes meet in some directory.
func (g *treeMerge) addUserRules() error {
	if !g.UserRules {
		return nil
	}
	meet := false
	err := g.Trees.DiffDir(g.roots.base, g.roots.theirs, func(base, theirs snapshot.Entry) error {
		if meet || theirs.Name == ".git" || sameThroughout(base, theirs) {
			return nil
		}
		ours, err := g.Trees.Lookup(g.roots.ours, theirs.Name)
		if err == nil {
			meet, err = treeChanged(g.Trees, base, ours)
		}
		return err
	})
	if meet {
		rules := ignore.OfUser(g.ctx)
		g.ignoredBy[0].user, g.ignoredBy[1].user = &rules, &rules
	}
	return err
}

// isIgnoredUnit reports whether path is an ignored unit that ours may have
// changed too. The walk meets the topmost ignored directory first.
func (g *treeMerge) isIgnoredUnit(path string, s trio) (bool, error) {
	if path == "" || g.purpose == forBase || sameThroughout(s.base, s.ours) {
		return false, nil
	}
	isDir := s.ours.IsDir() || s.theirs.IsDir()
	byOwnRule, absent := false, false
	for i, e := range []snapshot.Entry{s.ours, s.theirs} {
		ignored, err := g.ignoredBy[i].ignored(path, isDir)
		if err == nil && !ignored && e.IsDir() {
			ignored, err = g.ignoredBy[i].ignoresItself(path)
			byOwnRule = byOwnRule || ignored
		}
		if err != nil || !ignored && e.Exists() {
			return false, err
		}
		absent = absent || !ignored
	}
	// A side that has deleted a directory has lost the rule that was in it.
	return !absent || byOwnRule, nil
}

// ignoresItself reports whether the directory at path has a rule of its own that
// ignores all of it, as a virtualenv or a cache does, and git tracks nothing there.
func (ig *ignorer) ignoresItself(path string) (bool, error) {
	if _, inGit := gitDirOf(path); inGit {
		return false, nil
	}
	scope, err := ig.scope(path)
	if err != nil || len(scope.files) == 0 || scope.repo.workDir == path {
		return false, err
	}
	if own := scope.files[len(scope.files)-1]; own.dir != path || !own.rules.IgnoreAll() {
		return false, nil
	}
	tracked, err := ig.tracked(scope.repo, path)
	return !tracked && err == nil, err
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
	case forTake:
		g.note(path, `%s is ignored and changed in both sandboxes: this one keeps its own. To replace it, take its path with --force.`)
	default:
		g.note(path, "%s is ignored and has changed again since, so it was left as it is.")
	}
}
