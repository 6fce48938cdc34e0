package engine

import (
	"context"
	"errors"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// boxesBehind lists the sandbox's containers whose files a pull of head would
// change. It fails if one has unsaved work, or is the user's own: a remote
// decides nothing about that one.
func (s *sandbox) boxesBehind(ctx context.Context, head *snapshot.Checkpoint) (behind []box, err error) {
	const beside = "\nNothing was changed. Pull it as another sandbox, with --name."
	boxes, err := s.usableBoxes()
	if err != nil {
		return nil, err
	}
	for _, b := range boxes {
		saved := s.recorded(b).Now
		if same, err := container.Alike(s.trees, saved, layerAt(head.Containers, b.First)); err != nil {
			return nil, err
		} else if same {
			continue
		}
		if b.Borrowed {
			return nil, api.Errorf(api.ErrUnsupported, "that would change the files of your own %s%s", b.key, beside)
		}
		if err := s.reach(ctx, &b); err != nil && !errors.Is(err, container.ErrGone) {
			return nil, err
		}
		present, err := s.containersNow(ctx, survey{only: b.key})
		if err != nil {
			return nil, err
		}
		if same, err := container.Alike(s.trees, saved, layerAt(present, b.First)); err != nil {
			return nil, err
		} else if !same {
			return nil, api.Errorf(api.ErrConflict, "%s changed both on the remote and, since the last checkpoint, here%s", b.key, beside)
		}
		behind = append(behind, b)
	}
	return behind, nil
}

// catchUp brings containers to the states that the history now has for them.
func (s *sandbox) catchUp(ctx context.Context, behind []box) error {
	boxes, err := s.boxes() // looking at them may have changed them
	running := map[string]bool{}
	for _, b := range behind {
		b = boxes[b.key]
		running[b.key] = s.reach(context.WithoutCancel(ctx), &b) != nil || b.c.Running()
	}
	return errors.Join(err, s.bringAll(ctx, running))
}
