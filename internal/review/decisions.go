package review

import (
	"context"
	"os"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// choice is a hunk, whose id goes stale by itself, or else a file that was seen.
type choice struct {
	api.Target
	Hunk  string `json:"hunk"`
	Seen  seen   `json:"seen"`
	Force bool   `json:"force"`
}

// selection returns the hunks and the paths of a request for a choice.
func (c choice) selection() (hunks []string, paths []api.Text, err error) {
	if c.Hunk != "" {
		return []string{c.Hunk}, nil, nil
	}
	if len(c.Seen.Paths) == 0 {
		return nil, nil, api.Errorf(api.ErrInvalid, "the request names neither a hunk nor a file")
	}
	return nil, c.Seen.Paths, nil
}

// keep commits a hunk or a file.
func (p project) keep(ctx context.Context, c choice) (none api.Outcome, err error) {
	req := api.CommitRequest{Target: c.Target}
	if req.Hunks, req.Paths, err = c.selection(); err != nil {
		return none, err
	}
	if c.Hunk != "" {
		return client.Do(ctx, p.client, api.CallCommit, req)
	}
	return p.commitSeen(ctx, req, c.Seen)
}

// commitSeen commits files only as the person saw them. The plan is made before the
// check, so a write at any time after it is refused by one or the other.
func (p project) commitSeen(ctx context.Context, req api.CommitRequest, s seen) (none api.Outcome, err error) {
	dryRun := req
	dryRun.DryRun = true
	planned, err := client.Do(notify.Silenced(ctx), p.client, api.CallCommit, dryRun)
	if err != nil {
		return none, err
	}
	if err := p.refuseStale(ctx, s); err != nil {
		return none, err
	}
	req.Plan = planned.Plan
	return client.Do(ctx, p.client, api.CallCommit, req)
}

// drop puts a hunk or a file back as the base has it.
func (p project) drop(ctx context.Context, c choice) (none api.Outcome, err error) {
	req := api.RestoreRequest{Target: c.Target, Rev: "base"}
	if req.Hunks, req.Paths, err = c.selection(); err != nil {
		return none, err
	}
	if c.Hunk == "" {
		if err := p.refuseStale(ctx, c.Seen); err != nil {
			return none, err
		}
	}
	return client.Do(ctx, p.client, api.CallRestore, req)
}

// take merges a file from the sandbox that this one was compared with.
func (p project) take(ctx context.Context, c choice) (none api.Outcome, err error) {
	req := api.TakeRequest{Target: c.Target, From: c.Seen.Scope.Against, Force: c.Force}
	if _, req.Paths, err = (choice{Seen: c.Seen}).selection(); err != nil {
		return none, err
	}
	if err := p.refuseStale(ctx, c.Seen); err != nil {
		return none, err
	}
	taken, err := client.Do(ctx, p.client, api.CallTake, req)
	if err == nil && taken.Checkpoint == nil {
		notify.Notef(ctx, "The other sandbox has no change to this file that this one lacks. What differs is this one's own work.")
	}
	return taken, err
}

type undoRequest struct {
	api.UndoRequest
	// Seen is absent when a decision is taken back, which needs no view.
	Seen *seen `json:"seen"`
}

func (p project) undo(ctx context.Context, req undoRequest) (api.Outcome, error) {
	if req.Seen != nil {
		if err := p.refuseStale(ctx, *req.Seen); err != nil {
			return api.Outcome{}, err
		}
	}
	return client.Do(ctx, p.client, api.CallUndo, req.UndoRequest)
}

type restoreRequest struct {
	api.RestoreRequest
	Seen seen `json:"seen"`
}

func (p project) restore(ctx context.Context, req restoreRequest) (api.Outcome, error) {
	if err := p.refuseStale(ctx, req.Seen); err != nil {
		return api.Outcome{}, err
	}
	return client.Do(ctx, p.client, api.CallRestore, req.RestoreRequest)
}

// landing is a commit of everything: to the files, or to a branch if it names one.
type landing struct {
	api.Target
	Branch  api.Text `json:"branch"`
	Message api.Text `json:"message"`
	Plan    string   `json:"plan"`
}

func (l landing) request() api.CommitRequest {
	req := api.CommitRequest{Target: l.Target, Message: l.Message, Plan: l.Plan}
	if l.Branch != "" {
		req.Branch, req.Environ = &l.Branch, rawtext.List(os.Environ())
	}
	return req
}

// preview plans a commit. A scope with that plan then shows what will land.
func (p project) preview(ctx context.Context, l landing) (map[string]string, error) {
	req := l.request()
	req.DryRun, req.Preview = true, true
	planned, err := client.Do(ctx, p.client, api.CallCommit, req)
	if b := planned.Branch; b != nil && b.Added > 0 {
		notify.Notef(ctx, "The branch gains %s. Your files, index and HEAD stay as they are.", phrase.Count(b.Added, "commit"))
	}
	return map[string]string{"plan": planned.Plan}, err
}

// committed is the result of a commit. Only git takes one to a branch back.
type committed struct {
	*api.Checkpoint
	TakeBack string `json:"take_back,omitempty"`
}

func (p project) commit(ctx context.Context, l landing) (committed, error) {
	if l.Plan == "" {
		return committed{}, api.Errorf(api.ErrInvalid, "the page commits only what it has previewed")
	}
	done, err := client.Do(ctx, p.client, api.CallCommit, l.request())
	out := committed{Checkpoint: done.Checkpoint}
	if b := done.Branch; b != nil && b.Added > 0 {
		out.TakeBack = "git branch -D " + advice.ShellWord(string(b.Name))
		if b.Previous != "" {
			out.TakeBack = "git branch -f " + advice.ShellWord(string(b.Name)) + " " + b.Previous
		}
	}
	return out, err
}
