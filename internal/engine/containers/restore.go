package containers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// A Plan changes the draft of a checkpoint from the present state to the wanted one.
type Plan = func(draft *snapshot.Checkpoint) error

// Rewrite extends the workspace's rewrite to the containers, so that plan may also
// replace the draft's Containers. With halt, their processes are ended first. A
// container that has gone is made again only if the plan changes it.
func (s *Set) Rewrite(
	ctx context.Context, kind snapshot.Kind, halt bool, plan Plan,
	rewrite func(context.Context, snapshot.Kind, Plan) (record.Transition, error),
) (t record.Transition, err error) {
	made, err := s.made()
	if err != nil {
		return t, err
	}
	// Those that run now are to run afterwards, and the plan must not change those out of reach.
	run, unreachable := map[string]bool{}, map[string]error{}
	for _, in := range made {
		switch err := in.connect(ctx); {
		case isUnreachable(err):
			unreachable[in.key] = err
		case err == nil && in.c.Running():
			run[in.key] = true
		case err == nil:
			run[in.key] = false
		}
	}
	restartAfter := func(err error) error {
		made, _ := s.made() // It has just succeeded.
		for _, in := range made {
			if halt && run[in.key] && in.c != nil {
				err = errors.Join(err, in.resume(context.WithoutCancel(ctx), true))
			}
		}
		return err
	}
	present, err := s.saveUnsaved(ctx, readOptions{halt: halt}, string(kind))
	if err != nil {
		return t, restartAfter(err)
	}
	t, err = rewrite(ctx, kind, func(c *snapshot.Checkpoint) error {
		c.Containers = slices.Clone(present)
		if err := plan(c); err != nil {
			return err
		}
		keys, err := Differing(s.rec.Trees, present, c.Containers)
		for _, key := range keys {
			if _, exists := run[key]; !exists {
				run[key] = true
			}
			err = errors.Join(err, unreachable[key])
		}
		return err
	})
	if err != nil {
		return t, restartAfter(err)
	}
	return t, s.restore(ctx, run)
}

// Revive makes the containers that have gone again, in their recorded states.
func (s *Set) Revive(ctx context.Context) error {
	made, err := s.made()
	run := map[string]bool{}
	for _, in := range made {
		if isGone(in.connect(ctx)) {
			run[in.key] = true
		}
	}
	return errors.Join(err, s.restore(ctx, run))
}

// restore gives each container that has a key in run its recorded state, and
// leaves it running or not. It cannot be cancelled, since the history says that it is done.
func (s *Set) restore(ctx context.Context, run map[string]bool) error {
	if len(run) == 0 {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	s.engines.sweeping.RLock()
	defer s.engines.sweeping.RUnlock()
	made, failures := s.made()
	for _, in := range made {
		if _, wanted := run[in.key]; !wanted {
			continue
		}
		if err := in.restore(ctx, run[in.key]); err != nil {
			failures = errors.Join(failures, fmt.Errorf(
				"checkpoint %d is recorded, but %s is not in that state: %w\n\"snapfs restore %[1]d\" tries again",
				s.rec.Head().Number, in.key, err))
		}
	}
	return failures
}

// Behind lists the keys of the containers whose files a pull of head would change.
// It fails if one has unsaved work, or is the user's own, which no remote may change.
func (s *Set) Behind(ctx context.Context, head *snapshot.Checkpoint) (keys []string, err error) {
	const wayOut = "\nNothing was changed. Pull it as another sandbox, with --name."
	made, err := s.made()
	if err != nil {
		return nil, err
	}
	for _, in := range made {
		saved := in.recorded()
		same, err := container.Alike(s.rec.Trees, saved, layerAt(head.Containers, in.First))
		if err != nil {
			return nil, err
		}
		if same {
			continue
		}
		if in.Borrowed {
			return nil, api.Errorf(api.ErrUnsupported, "that would change the files of your own %s%s", in.key, wayOut)
		}
		if err := in.connect(ctx); err != nil && !isGone(err) {
			return nil, err
		}
		present, err := s.ReadContainer(ctx, in.key)
		if err != nil {
			return nil, err
		}
		if same, err = container.Alike(s.rec.Trees, saved, layerAt(present, in.First)); err != nil {
			return nil, err
		}
		if !same {
			return nil, api.Errorf(api.ErrConflict, "%s changed both on the remote and, since the last checkpoint, here%s", in.key, wayOut)
		}
		keys = append(keys, in.key)
	}
	return keys, nil
}

// CatchUp gives the containers that Behind has listed the states that the history now has for them.
func (s *Set) CatchUp(ctx context.Context, keys []string) error {
	defer s.Settle(ctx)
	all, err := s.instances()
	if err != nil {
		return err
	}
	run := map[string]bool{}
	for _, key := range keys {
		in := all[key]
		run[key] = in.connect(context.WithoutCancel(ctx)) != nil || in.c.Running()
	}
	return s.restore(ctx, run)
}
