package changeset

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/git/reftable"
	"github.com/snapfs-go/snapfs/snapshot"
)

// inEitherFormat merges a git directory with mergeFiles, which knows only refs in the
// files format. The result has the format of ours, unless theirs has changed format.
func (g *treeMerge) inEitherFormat(path string, s trio, mergeFiles func(trio) (snapshot.Entry, error)) (snapshot.Entry, error) {
	baseTables, baseErr := gitstate.UsesTables(g.Trees, s.base)
	oursTables, oursErr := gitstate.UsesTables(g.Trees, s.ours)
	theirsTables, theirsErr := gitstate.UsesTables(g.Trees, s.theirs)
	if err := cmp.Or(baseErr, oursErr, theirsErr); err != nil {
		return s.ours, err
	}
	if !baseTables && !oursTables && !theirsTables {
		return mergeFiles(s)
	}
	var files trio
	files.base, baseErr = gitstate.AsFiles(g.Trees, s.base)
	files.ours, oursErr = gitstate.AsFiles(g.Trees, s.ours)
	files.theirs, theirsErr = gitstate.AsFiles(g.Trees, s.theirs)
	if err := cmp.Or(baseErr, oursErr, theirsErr); errors.Is(err, reftable.ErrUnreadable) {
		return g.damagedTables(path, s, err)
	} else if err != nil {
		return s.ours, err
	}
	merged, err := mergeFiles(files)
	wantTables := oursTables
	if theirsTables != baseTables {
		wantTables = theirsTables
	}
	if err != nil || !wantTables {
		return merged, err
	}
	if merged, err = gitstate.AsTables(g.Trees, merged, s.ours, s.theirs); err != nil {
		return s.ours, fmt.Errorf("%s: %w", notePath(path), err)
	}
	return merged, nil
}

// damagedTables refuses a merge with refs that cannot be read, but lets the step that
// damaged them be undone.
func (g *treeMerge) damagedTables(path string, s trio, damage error) (snapshot.Entry, error) {
	changed, err := treeChanged(g.Trees, s.base, s.ours)
	if err != nil {
		return s.ours, err
	}
	if !changed && (g.purpose == forUndo || g.purpose == forBase) {
		return g.take(path, s.ours, s.theirs)
	}
	return s.ours, fmt.Errorf("%w: %s: %w; mend it with git, or restore it", ErrGitState, notePath(path), damage)
}
