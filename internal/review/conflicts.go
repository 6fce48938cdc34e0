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
		out, err := p.commitSeen(ctx, api.CommitRequest{Target: req.Target, Paths: s.Paths, Force: true}, s)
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
