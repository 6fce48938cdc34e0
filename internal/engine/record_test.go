package engine

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/snapshot"
)

// The record is only read and traced. To revive it would write wherever it says.
func FuzzRecord(f *testing.F) {
	e := &Engine{store: castest.Open(f)}
	e.trees = snapshot.NewStore(e.store)
	head, err := e.trees.Append(nil, snapshot.Checkpoint{Tree: emptyTree, Base: emptyTree})
	if err != nil {
		f.Fatal(err)
	}
	for _, l := range []*landing{nil, {From: emptyTree, To: emptyTree, Head: head.ID}} {
		seed, err := json.Marshal(record{setup: setup{Source: "/\xff", Exclude: []api.Text{"*.o"}}, Head: head.ID, Work: emptyTree, GivenUp: 1, Landing: l})
		if err != nil {
			f.Fatal(err)
		}
		f.Add(seed)
	}
	f.Add([]byte("null"))
	f.Fuzz(func(t *testing.T, data []byte) {
		h, err := e.store.PutRaw(data)
		if err != nil {
			t.Fatal(err)
		}
		st, err := e.loadState(h)
		if err == nil {
			_, unwritable := json.Marshal(&st.record)
			err = errors.Join(unwritable, e.newTracer(t.Context(), func(cas.Hash) error { return nil }).state(&st))
		}
		if err != nil && !isDamage(err) {
			t.Fatalf("%v is not reported as damage", err)
		}
	})
}
