package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/git/gitevent"
	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// noteReturning names the git commits that the user has dropped from the source,
// and that the tree next holds. consequence completes the sentence.
func (s *sandbox) noteReturning(ctx context.Context, source, next snapshot.Entry, consequence string) {
	trees := s.rec.Trees
	// The base from before the last update still has what the source has pruned since.
	earlier, err := trees.Ancestor(s.rec.Head(), max(s.rec.Head().BaseMoved-1, 0))
	var names []string
	if err == nil {
		sourceGit, sourceErr := trees.Lookup(source, ".git")
		nextGit, nextErr := trees.Lookup(next, ".git")
		earlierGit, earlierErr := trees.Lookup(earlier.Base, ".git")
		names, err = gitevent.Returning(trees, sourceGit, nextGit, earlierGit)
		err = cmp.Or(sourceErr, nextErr, earlierErr, err)
	}
	if err != nil {
		notify.Notef(ctx, "cannot tell whether git commits that the source dropped come back: %v", err)
	} else if len(names) > 0 {
		notify.Notef(ctx, "warning: the source has dropped %s that the sandbox's history holds, %s:%s",
			phrase.Count(len(names), "git commit"), consequence, phrase.List(names))
	}
}

// wayOutOfConflict advises on a commit that conflicts. Where the two sides are on
// different git branches, an update would merge the one into the other.
func (s *sandbox) wayOutOfConflict(sides changeset.Sides, conflicts []changeset.Conflict) (string, error) {
	const update = `Run "snapfs update" to merge them in the sandbox, then commit again.`
	if !slices.ContainsFunc(conflicts, func(c changeset.Conflict) bool { return c.Path == ".git" }) {
		return update, nil
	}
	var branches []string
	for _, tree := range []snapshot.Entry{sides.Base, sides.Sandbox, sides.Source} {
		dir, err := s.rec.Trees.Lookup(tree, ".git")
		if err != nil {
			return "", err
		}
		head, err := gitstate.HeadIn(s.rec.Trees, dir)
		if err != nil || !dir.IsDir() {
			return update, err
		}
		branches = append(branches, strings.TrimPrefix(head.Ref, "refs/heads/"))
	}
	base, sandbox, source := branches[0], branches[1], branches[2]
	switch {
	case sandbox == source:
		return update, nil
	case sandbox != base && sandbox != "":
		return `Land the work on its own branch with "snapfs commit --branch ` + advice.ShellWord(sandbox) + `".`, nil
	}
	return `Land the work on a branch of its own with "snapfs commit --branch NAME".` + "\n" +
		`To merge it into what the source has checked out, run "snapfs update" and commit again.`, nil
}
