package review

import (
	"cmp"
	"context"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// conflicted is a file that an update left in conflict. It has no piece in conflict if
// it could not be merged by line.
type conflicted struct {
	ID     string  `json:"id"`
	Pieces []piece `json:"pieces"`
}

func (p project) conflict(ctx context.Context, req api.FileRequest) (conflicted, error) {
	diff, err := p.diff(notify.Silenced(ctx), scope{Sandbox: req.Sandbox}, api.Listing{Paths: []api.Text{req.Path}, MaxContent: maxContent})
	out := conflicted{ID: idsOf(diff.Changes), Pieces: []piece{}}
	if len(diff.Changes) == 1 && diff.Changes[0].Sides != nil && diff.Changes[0].Sides.New.Type == api.TypeFile {
		sides := diff.Changes[0].Sides
		out.Pieces = splitAtMarkers(string(sides.New.Content), string(sides.Old.Content))
	}
	return out, err
}

type resolveRequest struct {
	api.FileRequest
	ID string `json:"id"`
	// Choices settles each conflict of the file in turn. Or else Whole is the side that wins.
	Choices []settlement `json:"choices"`
	Whole   string       `json:"whole"`
}

func (p project) resolve(ctx context.Context, req resolveRequest) (*api.Checkpoint, error) {
	s := seen{Scope: scope{Sandbox: req.Sandbox}, Paths: []api.Text{req.Path}, IDs: req.ID}
	switch req.Whole {
	case sourceSide:
		out, err := p.drop(ctx, choice{Target: req.Target, Seen: s})
		return out.Checkpoint, err
	case sandboxSide:
		out, err := p.overrule(ctx, s)
		return out.Checkpoint, err
	}
	file, err := p.conflict(ctx, req.FileRequest)
	if err != nil {
		return nil, err
	}
	if file.ID != req.ID {
		return nil, errStale()
	}
	text, err := settle(file.Pieces, req.Choices)
	if err != nil {
		return nil, err
	}
	return p.writeAsStep(ctx, req.FileRequest, text)
}

// overrule commits the sandbox's side of a conflict. The real file must still be the one
// that was in conflict: then the commit changes it just as the sandbox changes the base.
func (p project) overrule(ctx context.Context, s seen) (none api.Outcome, err error) {
	req := api.CommitRequest{Target: s.Scope.target(), Paths: s.Paths, Force: true}
	dryRun := req
	dryRun.DryRun, dryRun.Preview = true, true
	planned, err := client.Do(notify.Silenced(ctx), p.client, api.CallCommit, dryRun)
	if err != nil {
		return none, err
	}
	if err := p.refuseStale(ctx, s); err != nil {
		return none, err
	}
	s.Scope.Plan = planned.Plan
	landing, err := p.idsNow(ctx, s)
	if err != nil {
		return none, err
	}
	if landing != s.IDs {
		return none, api.Errorf(api.ErrConflict, "your own file has changed since the conflict arose, so nothing was done\n"+
			`Use yours, or overwrite it with "snapfs commit --force" and its path.`)
	}
	req.Plan = planned.Plan
	return client.Do(ctx, p.client, api.CallCommit, req)
}

// writeAsStep writes a file in a step of its own, so that the write can be undone.
func (p project) writeAsStep(ctx context.Context, file api.FileRequest, text string) (*api.Checkpoint, error) {
	// A step that was begun must be ended, even if the page is closed meanwhile.
	ctx = context.WithoutCancel(ctx)
	step, err := client.Do(ctx, p.client, api.CallBeginStep,
		api.BeginStepRequest{Target: file.Target, Tool: "review", Message: "resolve " + phrase.Quote(string(file.Path))})
	if err != nil {
		return nil, err
	}
	_, writeErr := client.Write(ctx, p.client, file, strings.NewReader(text))
	end := api.EndStepRequest{ID: step.ID}
	if writeErr != nil {
		end.ExitCode = 1
	}
	saved, err := client.Do(ctx, p.client, api.CallEndStep, end)
	return &saved, cmp.Or(writeErr, err)
}
