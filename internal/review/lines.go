package review

import (
	"bytes"
	"context"
	"slices"
	"strconv"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
)

// place is a line on the new side of a scope, or with line 0 a whole file.
type place struct {
	Scope scope    `json:"scope"`
	Path  api.Text `json:"path"`
	Line  int      `json:"line"`
	// Shown is the line's text on the page.
	Shown *string `json:"shown"`
}

// revisionOf returns the state that has a place's line, which is "" for the present.
// It fails if the line there is not the one that the person saw.
func (p project) revisionOf(ctx context.Context, at place) (string, error) {
	rev := at.Scope.Of
	if at.Scope.Turn != "" {
		turns, err := client.Do(ctx, p.client, api.CallTurns, api.LogRequest{Target: at.Scope.target()})
		i := slices.IndexFunc(turns, func(t api.Turn) bool { return strconv.Itoa(t.Number) == at.Scope.Turn })
		if err != nil {
			return "", err
		} else if i < 0 {
			return "", errStale()
		}
		rev = strconv.Itoa(turns[i].Last)
	}
	if at.Shown == nil {
		return rev, nil
	}
	var text bytes.Buffer
	if _, err := client.Download(ctx, p.client, api.CallRead, api.FileRequest{Target: at.Scope.target(), Rev: rev, Path: at.Path}, &text); err != nil {
		return "", err
	}
	// Going through runes replaces invalid bytes as JSON did on the way to the page.
	lines := linesOf(text.Bytes())
	if at.Line < 1 || at.Line > len(lines) || string([]rune(lines[at.Line-1])) != *at.Shown {
		return "", api.Errorf(api.ErrConflict, "the sandbox has another line here than the page shows\nShow the newer changes, or those of a single step.")
	}
	return rev, nil
}

// blame returns the checkpoint that wrote a line, or nil if none holds it yet.
func (p project) blame(ctx context.Context, at place) (*checkpoint, error) {
	rev, err := p.revisionOf(ctx, at)
	if err != nil {
		return nil, err
	}
	blame, err := client.Do(ctx, p.client, api.CallBlame, api.BlameRequest{Target: at.Scope.target(), Path: at.Path, Rev: rev})
	if err != nil {
		return nil, err
	}
	if at.Line < 1 || at.Line > len(blame.Lines) {
		return nil, errStale()
	}
	number := blame.Lines[at.Line-1].Checkpoint
	for _, c := range blame.Checkpoints {
		if number != nil && c.Number == *number {
			return new(describeCheckpoint(c)), nil
		}
	}
	return nil, nil
}

type commentRequest struct {
	place
	Text string `json:"text"`
}

func (p project) comment(ctx context.Context, req commentRequest) (api.Comment, error) {
	rev, err := p.revisionOf(ctx, req.place)
	if err != nil {
		return api.Comment{}, err
	}
	return client.Do(ctx, p.client, api.CallComment, api.CommentRequest{Target: req.Scope.target(), Path: req.Path, Line: req.Line, Rev: rev, Text: req.Text})
}
