package workspace

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/snapshot"
)

// noFiles is the backend of a sandbox that is a container alone.
type noFiles struct{ w *Workspace }

func (noFiles) create(context.Context, string, bool) error { return nil }
func (noFiles) discard(context.Context, bool) error        { return nil }
func (noFiles) attach(context.Context) error               { return nil }
func (noFiles) detach(context.Context) error               { return nil }
func (n noFiles) attached() bool                           { return n.w.rec.State().Mounted }

func (noFiles) read(context.Context, *realdir.Locked) (snapshot.Entry, error) {
	return record.EmptyTree, nil
}

func (n noFiles) replace(_ context.Context, plan Plan) error {
	t, err := plan(record.EmptyTree)
	if err != nil {
		return err
	}
	if t.Tree != record.EmptyTree {
		return n.w.RequireDirectory()
	}
	return n.w.rec.Update(func(st *record.State) { st.Head = t.After })
}

// noDriver is the backend of a sandbox whose driver this program lacks. It never
// looks at the directory, which may be a bare mount point and seem empty.
type noDriver struct{ err error }

func (n noDriver) create(context.Context, string, bool) error { return n.err }
func (n noDriver) discard(context.Context, bool) error        { return n.err }
func (n noDriver) attach(context.Context) error               { return n.err }
func (noDriver) detach(context.Context) error                 { return nil }
func (noDriver) attached() bool                               { return false }
func (n noDriver) replace(context.Context, Plan) error        { return n.err }

func (n noDriver) read(context.Context, *realdir.Locked) (snapshot.Entry, error) {
	return snapshot.Entry{}, n.err
}
