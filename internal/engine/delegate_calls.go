package engine

import (
	"context"
	"io"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// maxDelegatedWrite bounds what Write hands to a strategy in one piece.
const maxDelegatedWrite = 64 << 20

// act saves unsaved work, lets the strategy change the sandbox or its source,
// and records the outcome.
func (d *delegate) act(ctx context.Context, kind snapshot.Kind, fn func(strategy.Strategy, strategy.SandboxRef) error,
	fill func(c, before *snapshot.Checkpoint),
) (t transition, err error) {
	s := d.s
	if s.path() == "" && s.now().Strategy != strategy.TransactionRollback {
		// A ledger does not show a second change to the same thing.
		_, err = s.checkpoint(ctx, snapshot.KindAuto, func(c *snapshot.Checkpoint) { c.Message = "state before " + string(kind) })
	} else {
		err = s.saveStray(ctx, string(kind))
	}
	if err == nil {
		err = s.e.store.Sync()
	}
	if err == nil {
		err = d.ask(ctx, fn)
	}
	if err != nil {
		return t, err
	}
	t.before = s.head()
	t.after, err = s.checkpoint(context.WithoutCancel(ctx), kind, func(c *snapshot.Checkpoint) { fill(c, t.before) })
	if err == nil {
		t.tree, err = t.after.Tree, s.e.store.Sync()
	}
	if err != nil {
		// Not as its cause, whose kind may promise that nothing was changed.
		err = api.Errorf(api.ErrFailed, "the %s was carried out, but is missing from the history. Afterwards: %v", kind, err)
	}
	return t, err
}

// rewind restores a whole revision.
func (d *delegate) rewind(ctx context.Context, rev revision, fill func(*snapshot.Checkpoint)) (transition, error) {
	return d.act(ctx, snapshot.KindRestore, func(impl strategy.Strategy, ref strategy.SandboxRef) error {
		if rev.checkpoint == nil {
			return impl.Rollback(ctx, ref)
		}
		return impl.RestoreCheckpoint(ctx, ref, rev.checkpoint.Handle)
	}, func(c, _ *snapshot.Checkpoint) {
		if fill(c); rev.checkpoint == nil {
			c.Base = c.Tree
		}
	})
}

func (d *delegate) commit(ctx context.Context, req api.CommitRequest) (out api.Outcome, err error) {
	if len(req.Paths) > 0 || req.Force {
		return out, d.s.ownsState("commit by path or by force")
	}
	changes, err := d.diff(ctx)
	out.Previous = d.s.head().Number
	if err == nil && !req.DryRun && len(changes) > 0 {
		var t transition
		t, err = d.act(ctx, snapshot.KindCommit, func(impl strategy.Strategy, ref strategy.SandboxRef) error {
			view, err := impl.Commit(ctx, ref)
			changes = view.Changes
			return err
		}, func(c, before *snapshot.Checkpoint) {
			c.Base, c.Source = c.Tree, &snapshot.SourceChange{Before: before.Base, After: before.Tree}
		})
		if err == nil {
			out = t.outcome()
		}
	}
	out.Changes = fromStrategy(changes)
	return out, err
}

// address turns a user's path into the strategy's. Without a directory it is
// not a path, and passes as it is.
func (d *delegate) address(req api.FileRequest) (string, error) {
	if d.s.path() == "" {
		return string(req.Path), nil
	}
	path, err := d.s.treePath(req.Cwd, req.Path)
	if err != nil {
		return "", err
	}
	// Checked here too, so that no strategy has to be trusted with it.
	tree, err := d.s.present(d.s.e.life)
	if err == nil {
		_, err = d.s.follow(tree, path)
	}
	return path, err
}

func (d *delegate) read(ctx context.Context, req api.FileRequest, w io.Writer) error {
	path, err := d.address(req)
	if err != nil {
		return err
	}
	var content []byte
	err = d.ask(ctx, func(impl strategy.Strategy, ref strategy.SandboxRef) (err error) {
		content, err = impl.Read(ctx, ref, path)
		return err
	})
	if err == nil {
		_, err = w.Write(content)
	}
	return err
}

func (d *delegate) write(ctx context.Context, req api.FileRequest, r io.Reader) (api.Change, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxDelegatedWrite+1))
	if err != nil {
		return api.Change{}, err
	}
	if len(content) > maxDelegatedWrite {
		return api.Change{}, api.Errorf(api.ErrInvalid, "the strategy %s takes at most %d MiB in one write\nWrite the file in the sandbox's directory instead.",
			d.s.now().Strategy, maxDelegatedWrite>>20)
	}
	if err := d.s.begin(ctx); err != nil {
		return api.Change{}, err
	}
	defer d.s.unlock()
	path, err := d.address(req)
	if err != nil {
		return api.Change{}, err
	}
	var change strategy.Change
	err = d.ask(ctx, func(impl strategy.Strategy, ref strategy.SandboxRef) (err error) {
		change, err = impl.Write(ctx, ref, path, content)
		return err
	})
	return fromStrategy([]strategy.Change{change})[0], err
}

// answer lists changes where the engine's trees cannot: what differs from the
// base is the strategy's to say, and a ledger must be read.
func (d *delegate) answer(ctx context.Context, req api.DiffRequest) (out api.Diff, answered bool, err error) {
	s := d.s
	uncommitted := req.From+req.To+req.Of == ""
	if !s.hasLedger() && (!uncommitted || req.Lines) {
		return out, false, nil
	}
	paths, err := s.treePaths(req.Cwd, req.Paths)
	if err != nil {
		return out, true, err
	}
	if uncommitted {
		changes, err := d.diff(ctx)
		return api.Diff{Changes: fromStrategy(changesAt(paths, changes))}, true, err
	}
	before, after, err := s.endpoints(ctx, req)
	if err == nil {
		out.Changes, err = s.ledgerChanges(before, after, paths)
	}
	return out, true, err
}
