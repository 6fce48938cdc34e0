package engine

import (
	"cmp"
	"context"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/history"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Commit merges a sandbox's changes into its source: all of them or none.
func (e *Engine) Commit(ctx context.Context, req api.CommitRequest) (api.Outcome, error) {
	return changing(ctx, e, "commit", req.Target, func(ctx context.Context, s *sandbox) (out api.Outcome, err error) {
		if err := checkCommitRequest(s, req); err != nil {
			return out, err
		}
		if req.Branch != nil && req.Trial == "" {
			return s.commitToBranch(ctx, req)
		}
		if s.work.Can().SelfManaged {
			t, changes, err := s.work.Delegate().Commit(ctx, req.DryRun)
			out = s.outcome(t)
			out.Changes = changes
			return out, err
		}
		m, err := newCommitting(ctx, s, req)
		if err != nil {
			return out, err
		}
		err = s.changeSource(ctx, func(source *realdir.Locked, present snapshot.Entry) (err error) {
			out, err = m.attempt(ctx, source, present)
			return err
		})
		return out, err
	})
}

// checkCommitRequest refuses a request that makes no sense, or none for this sandbox.
func checkCommitRequest(s *sandbox, req api.CommitRequest) error {
	if err := cmp.Or(api.RefuseEmpty(req.Paths), checkHunks(s, req.Hunks)); err != nil {
		return err
	}
	switch {
	case s.rec.State().Trial:
		return api.Errorf(api.ErrUnsupported, "%s is a throw-away copy, and nothing of it is kept\nTo go on from an earlier state, use \"snapfs fork\" with --at.", s.name)
	case req.Branch != nil && len(req.Hunks) > 0:
		return api.Errorf(api.ErrInvalid, "a branch gets all of the work, and not some hunks\nDrop the others first, with \"snapfs rollback -p\".")
	case req.Branch == nil && req.Message != "":
		return api.Errorf(api.ErrInvalid, "a message is for the git commit on a branch\nName one with --branch, or leave the message out.")
	case req.Preview && !req.DryRun:
		return api.Errorf(api.ErrInvalid, "a preview is of a dry run")
	case req.Preview || req.Plan != "" || req.Trial != "":
		return s.work.RequireHistory("planned commits")
	case req.Branch == nil && (len(req.Paths) > 0 || req.Force):
		return s.work.RequireHistory("commit by path or by force")
	}
	return nil
}

// committing is one commit. Without paths or hunks it is of all changes.
type committing struct {
	s     *sandbox
	req   api.CommitRequest
	paths []string
	// checked, if set, has the earlier state of the sandbox that is to land.
	checked *checkedCommit
}

// newCommitting prepares a commit of a sandbox that the caller has locked.
func newCommitting(ctx context.Context, s *sandbox, req api.CommitRequest) (m committing, err error) {
	m = committing{s: s, req: req}
	if req.Trial != "" {
		if m.checked, err = checkedBy(s, req); err != nil {
			return m, err
		}
		if err := m.checked.requireSameBase(); err != nil {
			return m, err
		}
		m.req = m.checked.req
		m.req.DryRun, m.req.Preview = req.DryRun, req.Preview
	}
	if err := s.work.RequireDirectory(); err != nil {
		return m, err
	}
	if err := s.containers.FetchResults(ctx); err != nil {
		return m, err
	}
	m.paths, err = s.paths.all(m.req.Cwd, m.req.Paths)
	return m, err
}

// commitDraft is a commit that has been worked out: its checkpoint, and what to say of it.
type commitDraft struct {
	snapshot.Checkpoint
	diff  api.Diff
	notes []string
	// token is set for a dry run, and for a request that has one to compare with.
	token string
}

// draft works the commit out against the source as it is now.
func (m committing) draft(ctx context.Context, source *realdir.Locked, present snapshot.Entry) (d commitDraft, err error) {
	s := m.s
	d.Checkpoint = record.Next(s.rec.Head(), snapshot.KindCommit, present)
	if d.notes, err = m.plan(ctx, source, &d.Checkpoint); err != nil {
		return d, err
	}
	if d.diff, err = s.history.List(ctx, d.Source.Before, d.Source.After); err != nil {
		return d, err
	}
	if !m.req.DryRun && m.req.Plan == "" {
		return d, nil
	}
	if d.token, err = planToken(ctx, s.rec.Trees, d.Source, d.diff); err != nil {
		return d, err
	}
	return d, requirePlan(m.req, d.token)
}

// attempt drafts the commit, and lands it.
func (m committing) attempt(ctx context.Context, source *realdir.Locked, present snapshot.Entry) (out api.Outcome, err error) {
	s, head := m.s, m.s.rec.Head()
	d, err := m.draft(ctx, source, present)
	if err != nil {
		return out, err
	}
	c, diff := d.Checkpoint, d.diff
	baseMoves, err := changeset.Differs(ctx, s.rec.Trees, head.Base, c.Base, nil)
	if err != nil {
		return out, err
	}
	var t record.Transition
	if !m.req.DryRun && (baseMoves || len(diff.Changes) > 0 || len(c.Conflicts) < len(head.Conflicts)) {
		if t, err = s.land(ctx, source, c); err != nil {
			return out, err
		}
	}
	notify.All(ctx, d.notes)
	if !s.rec.InPlace() {
		s.noteReturning(ctx, c.Source.Before, c.Source.After, "and that this commit brings back")
	}
	s.warnOfOwnPath(ctx, c.Source.Before, c.Source.After)
	out = s.outcome(t)
	out.Diff = diff
	if m.req.DryRun {
		out.Plan = d.token
	}
	if m.req.Preview {
		s.previews.keep(d.token, *c.Source)
	}
	return out, nil
}

// plan gives the draft c its change to the source, its new base and the conflicts that remain.
func (m committing) plan(ctx context.Context, locked *realdir.Locked, c *snapshot.Checkpoint) (notes []string, err error) {
	s, paths, tree := m.s, m.paths, c.Tree
	if m.checked != nil {
		tree = m.checked.Sandbox // What the sandbox has gained since stays uncommitted.
	}
	// A mistyped path would silently select nothing.
	if unknown := s.history.Lacking(c.Base, s.history.Lacking(tree, paths)); len(unknown) > 0 {
		return nil, api.Errorf(api.ErrNotFound, "the sandbox %s has no %s\n\"snapfs diff --name-status\" lists what changed.",
			s.name, phrase.Quote(unknown[0]))
	}
	unlocked, err := gitstate.WithoutLocks(s.rec.Trees, tree, c.Base)
	if err != nil {
		return nil, err
	}
	chosen, err := selectChanges(ctx, s.rec.Merger(), c.Base, unlocked, paths, m.req.Hunks)
	if err != nil {
		return nil, err
	}
	// A commit below a path in conflict, or of a part of it, would decide that conflict too.
	if err := s.history.RefuseUnresolved(ctx, history.FilterConflicts(c.Conflicts, chosen.touches), tree, m.req.Force); err != nil {
		return nil, err
	}
	sides := changeset.Sides{Base: c.Base, Sandbox: chosen.tree, Source: chosen.tree}
	source := c.Tree
	if !s.rec.InPlace() {
		if source, err = s.importLocked(ctx, locked); err != nil {
			return nil, err
		}
		sides.Source = source
	}
	if m.checked != nil {
		if err := m.checked.requireSameSource(ctx, source); err != nil {
			return nil, err
		}
	}
	merged, err := s.rec.Merger().Commit(ctx, sides, changeset.CommitOptions{Paths: chosen.mergePaths, Force: m.req.Force})
	if err != nil {
		return nil, err
	}
	if n := len(merged.Conflicts); n > 0 {
		wayOut, err := s.wayOutOfConflict(sides, merged.Conflicts)
		if err != nil {
			return nil, err
		}
		return nil, history.ConflictError(merged.Conflicts,
			phrase.Count(n, "path")+" changed in both the sandbox and "+phrase.Quote(s.rec.Source()), wayOut)
	}
	if err := locked.CheckLanding(merged.Tree); err != nil {
		return nil, err
	}
	c.Source = &snapshot.SourceChange{Before: sides.Source, After: merged.Tree}
	if s.rec.InPlace() {
		// The changes are in the source already, and a commit only accepts them.
		c.Source = &snapshot.SourceChange{Before: c.Base, After: merged.Base}
	}
	c.Base = merged.Base
	c.Conflicts = history.FilterConflicts(c.Conflicts, func(path string) bool { return !chosen.lands(path) })
	return merged.Notes, nil
}
