package engine

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/git/gitview"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// This file keeps git in a sandbox acting on that sandbox. Imports and landings do
// most of that, through package gitview.

// decideOwnGit says whether a new sandbox of a directory gets git directories of its
// own. Unless forced, it refuses one in which git would reach the real repository by surprise.
func decideOwnGit(e *Engine, set record.Setup, force bool) (bool, error) {
	can := e.catalog.Can(set)
	if can.SelfManaged {
		if gitDir, outside := outsideGitDir(string(set.Source)); outside && !force {
			return false, api.Errorf(api.ErrNeedsForce, "its .git points to %s, and the strategy %s cannot keep git in the sandbox away from that\n"+
				"Use a built-in strategy, or the main checkout. %s", phrase.Quote(gitDir), set.Strategy, override)
		}
		return false, nil
	}
	// These share the real repository on purpose, or look after .git themselves.
	if can.InSource || !can.Served && !can.Copyable {
		return false, nil
	}
	_, err := e.dirs.LocateGit(set)
	if err != nil && !force {
		return false, api.Errorf(api.ErrNeedsForce, "%w\nMend that, as with \"git worktree repair\", or leave it out with --exclude /.git. %s", err, override)
	}
	return err == nil, nil
}

// hasOwnGit judges a pulled sandbox by its base. One whose .git is only a pointer
// must go on seeing its source in that way.
func hasOwnGit(trees *snapshot.Store, base snapshot.Entry) (bool, error) {
	dotGit, err := trees.Lookup(base, ".git")
	return dotGit.IsDir() || !dotGit.Visible(), err
}

// outsideMounts is realPath for a path that the engine may go on to read.
func (r *registry) outsideMounts(path string) (string, error) {
	path, mount, err := r.hostPath("", api.Text(path))
	if mount != nil {
		return "", api.Errorf(api.ErrInvalid, "that lies in the sandbox %s", mount.name)
	}
	return path, err
}

// adaptGitToFork makes the paths that git stores in the first checkpoint of a fork
// of s lead to that fork, which will be at home.
func (s *sandbox) adaptGitToFork(ctx context.Context, fork record.Setup, home string, first *snapshot.Checkpoint) error {
	if s.rec.InPlace() {
		return s.e.dirs.Isolate(ctx, fork, home, &first.Tree, &first.Base)
	}
	if !fork.OwnGit {
		return nil
	}
	inTree, err := s.forks.findDotGits(s.rec.Trees, first.Tree, func() ([]string, error) { return s.e.dirs.DotGits(fork, first.Tree) })
	if err != nil {
		return err
	}
	inBase, err := s.e.dirs.DotGits(fork, first.Base)
	if err != nil {
		return err
	}
	if first.Tree, err = gitview.Relocate(s.rec.Trees, first.Tree, inTree, home, s.rec.Path(), s.rec.Source()); err != nil {
		return err
	}
	first.Base, err = gitview.Relocate(s.rec.Trees, first.Base, inBase, home, s.rec.Path(), s.rec.Source())
	return err
}

// Git stores absolute paths, as for a new worktree. Under "snapfs run" they begin with
// the source's path, and so anywhere else they lead to the real files. The functions
// below respell them. That adds no checkpoint, since the files mean what they meant.

// relocated returns tree with the paths respelled that git has stored since old.
func (s *sandbox) relocated(old, tree snapshot.Entry) (snapshot.Entry, error) {
	if !s.rec.State().OwnGit {
		return tree, nil
	}
	dotGits, err := gitview.ChangedDotGits(s.rec.Trees, old, tree)
	if err != nil {
		return tree, err
	}
	return gitview.Relocate(s.rec.Trees, tree, dotGits, s.rec.Path(), s.rec.Path(), s.rec.Source())
}

// relocateFiles does the same to the sandbox's files.
func (s *sandbox) relocateFiles(ctx context.Context, old snapshot.Entry) error {
	return realdir.Replan(func() error {
		return s.work.Replace(ctx, func(present snapshot.Entry) (record.Transition, error) {
			wanted, err := s.relocated(old, present)
			return record.Transition{Before: s.rec.Head(), After: s.rec.Head(), Tree: wanted}, err
		})
	})
}

// presentRelocated returns the present tree, after respelling what needs it.
func (s *sandbox) presentRelocated(ctx context.Context) (snapshot.Entry, error) {
	present, err := s.work.Present(ctx)
	if err != nil {
		return present, err
	}
	base := s.rec.Head().Base
	if wanted, err := s.relocated(base, present); err != nil || wanted == present {
		return present, err
	}
	if err := s.relocateFiles(ctx, base); err != nil {
		return present, err
	}
	return s.work.Present(ctx)
}

// checkpointStep records a step with its paths respelled, and then respells the files.
// In that order, a step that stores no path costs no second look at the files.
func (s *sandbox) checkpointStep(ctx context.Context, kind snapshot.Kind, fill func(*snapshot.Checkpoint),
) (*snapshot.Checkpoint, error) {
	old, respelled := s.rec.Head().Tree, false
	var failure error
	c, err := s.work.Checkpoint(ctx, kind, func(c *snapshot.Checkpoint) {
		var wanted snapshot.Entry
		if wanted, failure = s.relocated(old, c.Tree); failure == nil && wanted != c.Tree {
			c.Tree, respelled = wanted, true
		}
		fill(c)
	})
	if err == nil && respelled {
		failure = s.relocateFiles(ctx, old)
	}
	if failure != nil {
		notify.Notef(ctx, "warning: paths that git has just stored may lead to the source: %v", failure)
	}
	return c, err
}
