package engine

import (
	"context"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// A checked commit takes two calls, and holds no lock between them. The first makes a
// trial of the merged result, in which the client runs its script. The second merges
// the same state of the sandbox again, and lands it unless the source has moved.

// checkedCommit is the commit whose result a trial holds.
type checkedCommit struct {
	of  *sandbox
	req api.CommitRequest
	// Sides are the trees that were merged.
	changeset.Sides
}

// planCheck returns the start of a trial that holds the source as req would leave it.
func planCheck(ctx context.Context, s *sandbox, req api.CommitRequest) (from origin, checked *checkedCommit, err error) {
	if req.Branch != nil {
		return from, nil, api.Errorf(api.ErrInvalid, "a check is of the source's merged files, which a commit to a branch leaves alone\n"+
			"Test the sandbox with \"snapfs run\", then commit to the branch without --check.")
	}
	if err := checkCommitRequest(s, req); err != nil {
		return from, nil, err
	}
	// The trial's containers are like those of any fork.
	if from, err = s.forkPoint(ctx, ""); err != nil {
		return from, nil, err
	}
	if err := s.lockForChange(ctx); err != nil {
		return from, nil, err
	}
	defer s.unlock()
	m, err := newCommitting(ctx, s, req)
	if err != nil {
		return from, nil, err
	}
	err = s.changeSource(ctx, func(source *realdir.Locked, present snapshot.Entry) error {
		draft, err := m.draft(ctx, source, present)
		if err != nil {
			return err
		}
		checked = &checkedCommit{s, req, changeset.Sides{Base: s.rec.Head().Base, Sandbox: present, Source: draft.Source.Before}}
		from.first.Tree = draft.Source.After
		if s.rec.InPlace() {
			checked.Source, from.first.Tree = present, present
		}
		// What the sandbox has built knows nothing of the source's changes.
		from.first.Tree, err = s.rec.Merger().Outdate(ctx, from.first.Tree, present)
		return err
	})
	if err != nil {
		return from, nil, err
	}
	from.first.Base, from.first.Conflicts, from.lastIno = checked.Source, nil, s.rec.LastIno()
	return from, checked, nil
}

// checkedBy returns the commit of s that the trial in req has checked.
func checkedBy(s *sandbox, req api.CommitRequest) (*checkedCommit, error) {
	if req.Paths != nil || req.Hunks != nil || req.Force || req.Branch != nil || req.Plan != "" {
		return nil, api.Errorf(api.ErrInvalid, "a trial lands the commit that it was made for, and takes no paths, hunks, force, branch or plan")
	}
	if fork := trialOf(s.e, req.Trial); fork != nil {
		if checked := fork.checked.Load(); checked != nil && checked.of == s {
			return checked, nil
		}
	}
	return nil, api.Errorf(api.ErrNotFound, "the check is not open: it has ended, or the daemon stopped meanwhile\nNothing was changed. Run it again.")
}

// requireSameBase fails if a commit, an update or the like has come in between.
func (c *checkedCommit) requireSameBase() error {
	if c.of.rec.Head().Base == c.Base {
		return nil
	}
	return api.Errorf(api.ErrConflict, "the base of %s moved while the check ran, as by another commit or an update\n%s", c.of.name, checkAgain)
}

// requireSameSource fails if the source is no longer the one that was checked.
func (c *checkedCommit) requireSameSource(ctx context.Context, source snapshot.Entry) error {
	moved, err := c.of.rec.Merger().Moved(ctx, c.Source, source)
	if err != nil || len(moved) == 0 {
		return err
	}
	conflict := api.Errorf(api.ErrConflict, "%s changed while the check ran%s\n%s", phrase.Quote(c.of.rec.Source()), phrase.Paths(moved), checkAgain)
	for _, path := range moved {
		conflict.Conflicts = append(conflict.Conflicts, api.Conflict{Path: api.Text(path), Reason: "changed in the source while the check ran"})
	}
	return conflict
}

const checkAgain = "Nothing was changed. Run the same command again to check the new result."
