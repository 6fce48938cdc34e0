package review

import (
	"context"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// marks reads and sets a sandbox's marks. The page's keys are a view's name, a slash
// and a path. When no more fit, those of the other views make room.
func (p project) marks(ctx context.Context, req api.MarksRequest) (api.Marks, error) {
	marks, err := client.Do(ctx, p.client, api.CallMarks, req)
	if err != nil || len(marks.Viewed) < api.MaxMarks || len(req.Viewed) == 0 {
		return marks, err
	}
	var view string
	for key := range req.Viewed {
		view, _, _ = strings.Cut(key, "/")
	}
	others := map[string]string{}
	for key := range marks.Viewed {
		if !strings.HasPrefix(key, view+"/") {
			others[key] = ""
		}
	}
	return client.Do(ctx, p.client, api.CallMarks, api.MarksRequest{Target: req.Target, Viewed: others})
}

// finish ends a review at a checkpoint that holds just what the person saw.
func (p project) finish(ctx context.Context, s seen) (api.Marks, error) {
	target := s.Scope.target()
	status, err := client.Do(notify.Silenced(ctx), p.client, api.CallStatus, target)
	if err != nil {
		return api.Marks{}, err
	}
	number := status.Head
	if status.Unsaved {
		saved, err := client.Do(ctx, p.client, api.CallCheckpoint, api.CheckpointRequest{Target: target, Message: "reviewed"})
		if err != nil {
			return api.Marks{}, err
		}
		number = saved.Number
	}
	// This comes last, so that no change can slip in between it and the checkpoint.
	if err := p.refuseStale(ctx, s); err != nil {
		return api.Marks{}, err
	}
	return client.Do(ctx, p.client, api.CallMarks, api.MarksRequest{Target: target, Reviewed: &number})
}
