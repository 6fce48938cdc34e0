// Package enginetest gives the tests of the engine's parts a sandbox's record in
// a store of its own.
package enginetest

import (
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Record publishes the record of a sandbox named "box", whose first checkpoint
// holds the directory dir, or nothing if that is "".
func Record(tb testing.TB, r record.Record, dir string) *record.Handle {
	tb.Helper()
	store := castest.Open(tb)
	trees := snapshot.NewStore(store)
	r.Work, r.Created = record.EmptyTree, time.Now()
	if dir != "" {
		imported, err := trees.Import(tb.Context(), dir, snapshot.ImportOptions{})
		disktest.Must(tb, err)
		r.Work = imported.Root
	}
	head, err := trees.Append(nil, snapshot.Checkpoint{Kind: snapshot.KindCreate, Time: r.Created, Tree: r.Work, Base: r.Work})
	disktest.Must(tb, err)
	h := record.New(tb.TempDir(), store, trees, "box", record.State{Record: r, Head: head})
	disktest.Must(tb, h.Update(func(*record.State) {}))
	return h
}

// Append publishes c, made by [record.Next], as the newest checkpoint.
func Append(tb testing.TB, h *record.Handle, c snapshot.Checkpoint) *snapshot.Checkpoint {
	tb.Helper()
	head, err := h.Trees.Append(h.Head(), c)
	disktest.Must(tb, err)
	disktest.Must(tb, h.Update(func(st *record.State) { st.Head, st.Work = head, head.Tree }))
	return head
}
