package engine

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/git/gitbranch"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// commitToBranch lands the sandbox's work as a git branch of its source. The base
// stays where it is, since the source's files do.
func (s *sandbox) commitToBranch(ctx context.Context, req api.CommitRequest) (out api.Outcome, err error) {
	if err := s.checkBranchRequest(req); err != nil {
		return out, err
	}
	if err := s.containers.FetchResults(ctx); err != nil {
		return out, err
	}
	present, err := s.work.Present(ctx)
	if err != nil {
		return out, err
	}
	if err := s.history.RefuseUnresolved(ctx, s.rec.Head().Conflicts, present, false); err != nil {
		return out, err
	}
	source, err := s.lockSource(ctx)
	if err != nil {
		return out, err
	}
	defer source.Unlock()
	if err := s.e.dirs.RefuseIfHalfChanged(s.rec.Source()); err != nil {
		return out, err
	}
	plan, err := s.planBranch(ctx, req, present)
	if err != nil {
		return out, err
	}
	defer plan.Close()
	token := digest(append([]string{string(plan.Name), plan.Previous}, plan.Content...)...)
	if err := requirePlan(req, token); err != nil {
		return out, err
	}
	if req.Preview {
		sides, err := plan.Sides()
		if err != nil {
			return out, err
		}
		s.previews.keep(token, sides)
	}

	var t record.Transition
	if plan.Commit != "" && !req.DryRun {
		if t, err = s.writeBranch(ctx, plan, present); err != nil {
			return out, err
		}
	}
	notify.All(ctx, plan.Notes)
	out = s.outcome(t)
	if req.DryRun {
		out.Plan = token
	}
	if plan.Commit == "" {
		// "Nothing to commit" must not pass for "no work".
		paths, err := changeset.Uncommitted(ctx, s.rec.Trees, s.rec.Head().Base, present)
		if len(paths) > 0 {
			notify.Notef(ctx, "these stay uncommitted, since neither git's HEAD nor \"git add\" in the sandbox covers them:%s", phrase.Paths(paths))
		}
		return out, err
	}
	out.Branch, out.Changes = new(plan.Branch), plan.Changes
	if req.DryRun {
		out.Branch.Commit = ""
	}
	if plan.Commit != plan.Previous {
		out.Folds = []api.Fold{{Path: ".git/", Git: true, Events: []api.GitEvent{branchEvent(*out.Branch)}}}
	}
	return out, nil
}

func (s *sandbox) checkBranchRequest(req api.CommitRequest) error {
	message := string(req.Message)
	switch {
	case len(req.Paths) > 0 || req.Force:
		return api.Errorf(api.ErrInvalid, "a branch takes all of the work, and never by force\nLeave out the paths and --force.")
	case message != "" && strings.TrimSpace(message) == "", strings.Contains(message, "\x00"):
		return api.Errorf(api.ErrInvalid, "the message is blank or holds a NUL\nWithout one, it comes from the steps.")
	case s.rec.Source() == "":
		return api.Errorf(api.ErrUnsupported, "%s has no source on this machine\nGive it one with \"snapfs pull URL NAME --source DIR\".", s.name)
	}
	return cmp.Or(s.work.RequireHistory("commit to a branch"), s.work.RequireDirectory())
}

func (s *sandbox) planBranch(ctx context.Context, req api.CommitRequest, present snapshot.Entry) (*gitbranch.Plan, error) {
	variables := rawtext.Strings(req.Environ)
	git, err := s.e.sandboxes.findGit(variables)
	if err != nil {
		return nil, err
	}
	var written []string
	checkpointOf := map[string]int{}
	for _, b := range s.rec.State().Branches {
		if b.Name == *req.Branch {
			written = append(written, b.Commit)
			checkpointOf[b.Commit] = b.Checkpoint
		}
	}
	return gitbranch.Prepare(ctx, gitbranch.Request{
		Trees: s.rec.Trees, Base: s.rec.Head().Base, Sandbox: present, Source: s.rec.Source(),
		Name: string(*req.Branch), Written: written, Git: git, Environ: variables, TempDir: s.rec.Merger().TempDir,
		Message: func(previous string, paths []string) (string, error) {
			if req.Message != "" {
				return string(req.Message), nil
			}
			return s.history.CommitMessage(ctx, checkpointOf[previous], paths)
		},
	})
}

// findGit returns the git on the caller's PATH, which can read the caller's
// repository whatever its format. A caller without a PATH gets the owner's.
func (r *registry) findGit(variables environ.List) (string, error) {
	for _, dir := range filepath.SplitList(variables.Get("PATH")) {
		// The owner never enters its own mounts.
		if path, mount, err := r.hostPath("", api.Text(filepath.Join(dir, "git"))); err == nil && mount == nil {
			if _, err := exec.LookPath(path); err == nil {
				return filepath.Join(dir, "git"), nil
			}
		}
	}
	path, err := exec.LookPath("git")
	if err != nil {
		return "", api.Errorf(api.ErrUnavailable, "git is not installed; install the package of that name")
	}
	return path, nil
}

// writeBranch moves the branch, and records that as a checkpoint that changes nothing.
func (s *sandbox) writeBranch(ctx context.Context, plan *gitbranch.Plan, present snapshot.Entry) (t record.Transition, err error) {
	if t.Before, err = s.work.WithUnsaved(ctx, s.rec.Head(), present, string(snapshot.KindCommit)); err != nil {
		return t, err
	}
	// The intent comes first. After a crash, the next call then knows the tip for its own.
	intent := record.Branch{
		Name: plan.Name, Commit: plan.Commit, Checkpoint: t.Before.Number, CheckpointID: t.Before.ID.String(),
		Left: rawtext.List(record.FewPaths(plan.Left)),
	}
	err = s.rec.Update(func(st *record.State) {
		st.Head, st.Branches = t.Before, record.WithBranch(st.Branches, intent, plan.Previous)
	})
	if err != nil || plan.Commit == plan.Previous {
		return t, err
	}
	if err := plan.Write("snapfs: commit of the sandbox " + s.name); err != nil {
		return t, err
	}
	c := record.Next(t.Before, snapshot.KindCommit, t.Before.Tree)
	c.Message = fmt.Sprintf("%s, at %.7s", branchEvent(plan.Branch).Text, plan.Commit)
	if t.After, err = s.rec.Trees.Append(t.Before, c); err == nil {
		err = s.rec.Update(func(st *record.State) { st.Head = t.After })
	}
	if err != nil {
		return t, fmt.Errorf("the branch was written, but that was not recorded: %w", err)
	}
	return t, nil
}

func branchEvent(b api.Branch) api.GitEvent {
	text := phrase.Count(b.Added, "commit") + " on " + phrase.Quote(string(b.Name))
	if b.Previous == "" {
		text += " (new branch)"
	}
	return api.GitEvent{Kind: api.GitBranch, Text: text, Name: b.Name, From: api.Text(b.Previous), To: api.Text(b.Commit), Added: b.Added}
}
