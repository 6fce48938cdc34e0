// Package database is the strategy transaction_rollback: a sandbox is an open
// transaction on SQLite or PostgreSQL, and its checkpoints are savepoints.
//
// Write runs a statement, Read a query, and Diff lists the statements that
// would be committed. A sandbox lasts no longer than its connection.
//
// A runner chooses it by name.
package database

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/strategy"
)

// New returns the strategy. Runners choose it by name instead. It also has a
// method Execute, for statements of any kind, and Close, which rolls back all
// its sandboxes.
func New() strategy.Strategy { return &database{open: map[string]*transaction{}} }

type database struct {
	mu   sync.Mutex
	open map[string]*transaction
}

func (d *database) Create(ctx context.Context, resourceID, source string) (ref strategy.SandboxRef, err error) {
	var c conn
	switch scheme, rest, _ := strings.Cut(source, ":"); strings.ToLower(scheme) {
	case "sqlite":
		ref.Source = "sqlite:" + rest
		c, err = openSQLite(rest)
	case "postgres", "postgresql":
		c, ref.Source, err = openPostgres(ctx, strings.ToLower(scheme)+":"+rest)
	default: // not repeated, since it may hold a password
		err = api.Errorf(api.ErrInvalid, "that is no database that snapfs knows\nWrite sqlite:FILE or postgres://USER@HOST/DATABASE.")
	}
	if err != nil {
		return strategy.SandboxRef{}, err
	}
	ref.ID, ref.ResourceID = rand.Text(), resourceID
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open[ref.ID] = &transaction{conn: c, marks: []mark{newMark(0, nil)}}
	return ref, nil
}

// with calls fn on the sandbox's transaction, if that still stands.
func (d *database) with(ctx context.Context, ref strategy.SandboxRef, fn func(*transaction) error) (err error) {
	d.mu.Lock()
	t := d.open[ref.ID]
	d.mu.Unlock()
	if t == nil {
		return lost("the process that held its connection has ended")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := cmp.Or(t.gone, ctx.Err()); err != nil {
		return err
	}
	// SQLite's driver panics when it runs out of memory. The transaction may be
	// gone by then, and without one the next statement would commit itself.
	defer func() {
		if cause := recover(); cause != nil {
			err = t.lose(lost(fmt.Sprint(cause)))
		}
	}()
	return fn(t)
}

// Execute runs a statement or a query. Even on failure the change holds the
// statement, without its passwords.
func (d *database) Execute(ctx context.Context, ref strategy.SandboxRef, statement string) (api.Rows, strategy.Change, error) {
	return d.run(ctx, ref, statement, false)
}

func (d *database) run(ctx context.Context, ref strategy.SandboxRef, text string, readOnly bool) (api.Rows, strategy.Change, error) {
	s := parse(text, !strings.HasPrefix(ref.Source, "sqlite:"))
	shown, secrets := s.mask()
	change := strategy.Change{Status: strategy.Executed, Location: strategy.InDatabase, Statement: shown}
	var out result
	err := d.with(ctx, ref, func(t *transaction) (err error) {
		out, err = t.run(ctx, s, readOnly)
		if err == nil && out.changed {
			change.Rows = out.rowsChanged
			t.changes = append(t.changes, change)
		}
		return err
	})
	if err != nil {
		return api.Rows{}, change, secrets.scrub(err)
	}
	return out.Rows, change, nil
}

// Read returns a query's columns and rows as a JSON object.
func (d *database) Read(ctx context.Context, ref strategy.SandboxRef, query string) ([]byte, error) {
	rows, _, err := d.run(ctx, ref, query, true)
	if err != nil {
		return nil, err
	}
	return json.Marshal(map[string]any{"columns": rows.Columns, "rows": rows.Rows})
}

// Write runs the statement in content or, if that is empty, in path.
func (d *database) Write(ctx context.Context, ref strategy.SandboxRef, path string, content []byte) (strategy.Change, error) {
	_, change, err := d.run(ctx, ref, cmp.Or(string(content), path), false)
	return change, err
}

func (d *database) Diff(ctx context.Context, ref strategy.SandboxRef) (view strategy.DiffView, err error) {
	err = d.with(ctx, ref, func(t *transaction) error {
		view, err = t.diff()
		return err
	})
	return view, err
}

func (d *database) Commit(ctx context.Context, ref strategy.SandboxRef) (view strategy.DiffView, err error) {
	err = d.with(ctx, ref, func(t *transaction) error {
		view, err = t.commit(ctx)
		return err
	})
	return view, err
}

func (d *database) Rollback(ctx context.Context, ref strategy.SandboxRef) error {
	return d.with(ctx, ref, func(t *transaction) error { return t.rollback(ctx) })
}

func (d *database) Checkpoint(ctx context.Context, ref strategy.SandboxRef) (id string, err error) {
	err = d.with(ctx, ref, func(t *transaction) error {
		id, err = t.checkpoint()
		return err
	})
	return id, err
}

func (d *database) RestoreCheckpoint(ctx context.Context, ref strategy.SandboxRef, id string) error {
	return d.with(ctx, ref, func(t *transaction) error { return t.restore(ctx, id) })
}

func (d *database) Cleanup(_ context.Context, ref strategy.SandboxRef) error {
	d.mu.Lock()
	t := d.open[ref.ID]
	delete(d.open, ref.ID)
	d.mu.Unlock()
	if t == nil {
		return nil
	}
	return t.close()
}

// Close rolls back every sandbox.
func (d *database) Close() (err error) {
	d.mu.Lock()
	open := d.open
	d.open = map[string]*transaction{}
	d.mu.Unlock()
	for _, t := range open {
		err = errors.Join(err, t.close())
	}
	return err
}
