package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/snapfs-go/snapfs/internal/config/sourceurl"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// maxWrite bounds what is handed to a strategy in one piece.
const maxWrite = 64 << 20

// Delegate is the backend of a [strategy.Strategy], which keeps the sandbox's
// state itself: a custom one, or a database's.
//
// The history is still snapfs's. Each checkpoint holds the strategy's id for that
// state, and a tree that says what the state was: the sandbox's directory if it
// has one, and otherwise a ledger of its changes.
type Delegate struct {
	w   *Workspace
	rec *record.Handle
	// mu makes the calls to the strategy one after another, as its contract promises.
	mu sync.Mutex
	// lost holds the strategy's report that the sandbox is gone, until a call succeeds.
	lost atomic.Pointer[error]
}

// strategyCall is one call of a strategy's method.
type strategyCall = func(strategy.Strategy, strategy.SandboxRef) error

// call makes one call to the strategy. A panic in it fails only that call.
func (d *Delegate) call(ctx context.Context, fn strategyCall) (err error) {
	if err := refuseIfCopied(d.rec, d.w.can); err != nil {
		return err
	}
	st := d.rec.State()
	impl, err := d.w.env.Catalog.implementation(ctx, st.Setup)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			d.w.env.Log.Error("a strategy panicked", "strategy", st.Strategy, "stack", string(debug.Stack()))
			err = fmt.Errorf("the strategy %s panicked: %v", st.Strategy, cause)
		}
	}()
	var ref strategy.SandboxRef
	if st.Ref != nil {
		ref = *st.Ref
	}
	err = fn(impl, ref)
	if errors.Is(err, api.ErrLost) {
		d.lost.Store(new(err))
	} else if err == nil {
		d.lost.Store(nil)
	}
	return err
}

func (d *Delegate) attached() bool               { return d.rec.State().Mounted && d.w.Loss() == nil }
func (d *Delegate) attach(context.Context) error { return d.w.Loss() }
func (d *Delegate) detach(context.Context) error { return nil }

func (d *Delegate) replace(context.Context, Plan) error {
	return d.w.RequireHistory("way to replace its files")
}

func (d *Delegate) create(ctx context.Context, address string, _ bool) error {
	var ref strategy.SandboxRef
	err := d.call(ctx, func(impl strategy.Strategy, _ strategy.SandboxRef) (err error) {
		ref, err = impl.Create(ctx, d.rec.State().ResourceID, address)
		return err
	})
	if err != nil {
		return err
	}
	if err := d.recordRef(ref); err != nil {
		return err
	}
	var dir *realdir.Locked
	if d.rec.Path() != "" {
		if dir, err = d.w.env.Dirs.Lock(ctx, d.rec.Path()); err != nil {
			return err
		}
		defer dir.Unlock()
	}
	first := *d.rec.Head()
	if first.Tree, err = d.read(ctx, dir); err != nil {
		return err
	}
	first.Base = first.Tree
	if first.Handle, err = d.checkpoint(ctx); err != nil {
		return err
	}
	return Restart(d.rec, first)
}

// recordRef stores what the strategy's Create returned. It does so even if the
// path in that is bad, because Cleanup needs the ref.
func (d *Delegate) recordRef(ref strategy.SandboxRef) (err error) {
	// A strategy should leave the password out itself, but that is easy to forget.
	ref.Source = sourceurl.WithoutPassword(ref.Source)
	path := ""
	if ref.Path != "" {
		if path, err = d.w.env.HostPath(filepath.Clean(ref.Path)); err != nil {
			err = fmt.Errorf("the strategy %s gave a bad path: %w", d.rec.State().Strategy, err)
		}
	}
	return errors.Join(err, d.rec.Update(func(st *record.State) {
		st.Ref, st.Path = &ref, api.Text(path)
		if st.Source == "" {
			st.Source = api.Text(ref.Source)
		}
	}))
}

func (d *Delegate) discard(ctx context.Context, _ bool) error {
	if st := d.rec.State(); st.Ref == nil || st.CopiedFrom != "" {
		return nil
	}
	return d.call(ctx, func(impl strategy.Strategy, ref strategy.SandboxRef) error { return impl.Cleanup(ctx, ref) })
}

func (d *Delegate) read(ctx context.Context, dir *realdir.Locked) (tree snapshot.Entry, err error) {
	if err := refuseIfCopied(d.rec, d.w.can); err != nil {
		return tree, err
	}
	if dir != nil {
		if tree, err = dir.Import(ctx, record.Filter{}); err != nil {
			return tree, fmt.Errorf("read the sandbox's directory %s: %w", phrase.Quote(d.rec.Path()), err)
		}
		return tree, nil
	}
	changes, err := d.diff(ctx)
	if err != nil {
		return tree, err
	}
	return writeLedger(d.rec.Trees, changes)
}

func (d *Delegate) diff(ctx context.Context) (changes []strategy.Change, err error) {
	err = d.call(ctx, func(impl strategy.Strategy, ref strategy.SandboxRef) error {
		view, err := impl.Diff(ctx, ref)
		changes = view.Changes
		return err
	})
	return changes, err
}

// checkpoint returns the strategy's id for the present state.
func (d *Delegate) checkpoint(ctx context.Context) (id string, err error) {
	err = d.call(ctx, func(impl strategy.Strategy, ref strategy.SandboxRef) (err error) {
		id, err = impl.Checkpoint(ctx, ref)
		return err
	})
	return id, err
}

// change saves unsaved work, lets the strategy change the sandbox or its source,
// and records the outcome in a checkpoint that fill completes.
func (d *Delegate) change(ctx context.Context, kind snapshot.Kind, fn strategyCall,
	fill func(c, before *snapshot.Checkpoint),
) (t record.Transition, err error) {
	if can := d.w.Can(); can.Ledger && !can.Database {
		// A second change to the same thing leaves a ledger as it was, so save in any case.
		_, err = d.w.Checkpoint(ctx, snapshot.KindAuto, func(c *snapshot.Checkpoint) {
			c.Message = "state before " + string(kind)
		})
	} else {
		err = d.w.SaveUnsaved(ctx, string(kind))
	}
	if err != nil {
		return t, err
	}
	if err := d.rec.Store.Sync(); err != nil {
		return t, err
	}
	if err := d.call(ctx, fn); err != nil {
		return t, err
	}
	t.Before = d.rec.Head()
	t.After, err = d.w.Checkpoint(context.WithoutCancel(ctx), kind, func(c *snapshot.Checkpoint) { fill(c, t.Before) })
	if err == nil {
		t.Tree, err = t.After.Tree, d.rec.Store.Sync()
	}
	if err != nil {
		// The cause is not wrapped, since its kind may promise that nothing was changed.
		return record.Transition{}, api.Errorf(api.ErrFailed,
			"the %s was carried out, but is missing from the history. Afterwards: %v", kind, err)
	}
	return t, nil
}

// Restore puts back the whole state of a checkpoint, or rolls back if to is nil.
func (d *Delegate) Restore(ctx context.Context, to *snapshot.Checkpoint, fill func(*snapshot.Checkpoint),
) (record.Transition, error) {
	return d.change(ctx, snapshot.KindRestore, func(impl strategy.Strategy, ref strategy.SandboxRef) error {
		if to == nil {
			return impl.Rollback(ctx, ref)
		}
		return impl.RestoreCheckpoint(ctx, ref, to.Handle)
	}, func(c, _ *snapshot.Checkpoint) {
		fill(c)
		if to == nil {
			c.Base = c.Tree
		}
	})
}

// Commit applies all changes to the source, and lists them. The transition is
// empty after a dry run, or if there were no changes.
func (d *Delegate) Commit(ctx context.Context, dryRun bool) (t record.Transition, _ []api.Change, err error) {
	changes, err := d.diff(ctx)
	if err != nil || dryRun || len(changes) == 0 {
		return t, describeChanges(changes), err
	}
	t, err = d.change(ctx, snapshot.KindCommit, func(impl strategy.Strategy, ref strategy.SandboxRef) error {
		view, err := impl.Commit(ctx, ref)
		changes = view.Changes
		return err
	}, func(c, before *snapshot.Checkpoint) {
		c.Base, c.Source = c.Tree, &snapshot.SourceChange{Before: before.Base, After: before.Tree}
	})
	return t, describeChanges(changes), err
}

// Changes lists the uncommitted changes at or below paths, or all if there are none.
func (d *Delegate) Changes(ctx context.Context, paths []string) ([]api.Change, error) {
	changes, err := d.diff(ctx)
	return describeChanges(changesAt(paths, changes)), err
}

// Read returns what is at path. For a sandbox without a directory, the strategy
// decides what a path means. Otherwise the caller has checked that it stays inside.
func (d *Delegate) Read(ctx context.Context, path string) (content []byte, err error) {
	err = d.call(ctx, func(impl strategy.Strategy, ref strategy.SandboxRef) (err error) {
		content, err = impl.Read(ctx, ref, path)
		return err
	})
	return content, err
}

// ReadContent collects the content for a Write. Call it before taking the
// sandbox's lock, since r may be a pipe from a command in the same sandbox.
func (d *Delegate) ReadContent(r io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxWrite+1))
	if len(content) > maxWrite {
		return nil, api.Errorf(api.ErrInvalid, "the strategy %s takes at most %d MiB in one write\n"+
			"Write the file in the sandbox's directory instead.", d.rec.State().Strategy, maxWrite>>20)
	}
	return content, err
}

// Write puts content at path, which is as for Read.
func (d *Delegate) Write(ctx context.Context, path string, content []byte) (api.Change, error) {
	var change strategy.Change
	err := d.call(ctx, func(impl strategy.Strategy, ref strategy.SandboxRef) (err error) {
		change, err = impl.Write(ctx, ref, path, content)
		return err
	})
	return describeChanges([]strategy.Change{change})[0], err
}

// executor is a strategy that runs statements of any kind, queries too. The
// change that it returns has the statement without passwords, even on failure.
type executor interface {
	Execute(ctx context.Context, ref strategy.SandboxRef, statement string) (api.Rows, strategy.Change, error)
}

// SQL runs a statement in a database sandbox, and records it as one step even if it fails.
func (w *Workspace) SQL(ctx context.Context, statement, message string) (rows api.Rows, err error) {
	impl, _ := w.env.Catalog.implementation(ctx, w.rec.State().Setup)
	db, ok := impl.(executor)
	if !ok || w.delegate == nil {
		return rows, api.Errorf(api.ErrUnsupported, "%s is not a database sandbox\n"+
			"Make one with \"snapfs mount sqlite:FILE\" or \"snapfs mount postgres://...\".", w.rec.Name)
	}
	if err := w.SaveUnsaved(ctx, "a step"); err != nil {
		return rows, err
	}
	var change strategy.Change
	started := time.Now()
	failure := w.delegate.call(ctx, func(_ strategy.Strategy, ref strategy.SandboxRef) (err error) {
		rows, change, err = db.Execute(ctx, ref, statement)
		return err
	})
	step := &snapshot.Step{
		Tool: "sql", Cwd: ".", Command: []api.Text{api.Text(change.Statement)},
		Duration: time.Since(started), Environment: "database",
	}
	if failure != nil {
		step.ExitCode = 1
	}
	c, err := w.Checkpoint(context.WithoutCancel(ctx), snapshot.KindStep, func(c *snapshot.Checkpoint) {
		c.Message, c.Step = message, step
	})
	if err == nil {
		rows.Step, err = c.Number, w.rec.Store.Sync()
	}
	return rows, cmp.Or(failure, err)
}
