package record_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/enginetest"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func stored(t *testing.T, h *record.Handle) (record.State, string) {
	t.Helper()
	ref, ok := h.Store.Ref(record.Refs + h.Name)
	if !ok {
		t.Fatal("the store has no record")
	}
	st, err := record.Load(h.Store, h.Trees, ref)
	data, failure := h.Store.Get(ref)
	disktest.Must(t, errors.Join(err, failure))
	return st, string(data)
}

func TestStoredKeysNeverChange(t *testing.T) {
	filter := record.Filter{Exclude: []api.Text{record.IgnoredDirsMark, "*.o"}}
	h := enginetest.Record(t, record.Record{
		Setup:      record.Setup{Filter: filter, FromRemote: true, RemoteUsers: []uint32{7}},
		Incomplete: true, PrunedBefore: 3, LossAccepted: true,
	}, "")
	st, data := stored(t, h)
	for _, want := range []string{
		`"exclude":["#ignored directories","*.o"]`, `"travelled":true`, `"strangers":[7]`, `"doomed":true`, `"given_up":3`, `"maimed":true`,
		`"head":"` + h.Head().ID.String(),
	} {
		if !strings.Contains(data, want) {
			t.Errorf("no %s in %s", want, data)
		}
	}
	if !st.SkipsIgnoredDirs() || !slices.Equal(st.Exclude, filter.Exclude) {
		t.Errorf("the filter came back as %+v", st.Filter)
	}
}

func TestUpdatesAtOnceAllCount(t *testing.T) {
	h := enginetest.Record(t, record.Record{}, "")
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			if err := h.Update(func(st *record.State) { st.MaxSize++ }); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if st, _ := stored(t, h); st.MaxSize != 20 {
		t.Errorf("%d of 20 updates are stored", st.MaxSize)
	}
}

func TestOnlyAFactStandsWhenTheStoreRefuses(t *testing.T) {
	h := enginetest.Record(t, record.Record{}, "")
	disktest.Must(t, h.Store.Close())
	locked := h.Lock()
	defer locked.Unlock()
	locked.Mounted = true
	if err := locked.Publish(); err == nil || h.State().Mounted || locked.Unsaved() {
		t.Errorf("a failed publish gave %v and left %+v", err, h.State())
	}
	if err := locked.PublishFact(); err == nil || !h.State().Mounted || !locked.Unsaved() {
		t.Errorf("a failed fact gave %v and left %+v", err, h.State())
	}
}

func TestLateSaveDoesNotBringADeletedRecordBack(t *testing.T) {
	h := enginetest.Record(t, record.Record{}, "")
	disktest.Must(t, h.Delete())
	disktest.Must(t, h.Update(func(st *record.State) { st.Mounted = true }))
	if refs := h.Store.Refs(""); len(refs) > 0 || !h.Gone() {
		t.Errorf("the store still has %v", refs)
	}
}

func TestInodeNumbersAreNeverGivenTwice(t *testing.T) {
	h := enginetest.Record(t, record.Record{}, "")
	skipped := h.NewIno() + 100
	h.SkipInos(skipped)
	h.SkipInos(1)
	enginetest.Append(t, h, record.Next(h.Head(), snapshot.KindManual, record.EmptyTree))
	st, _ := stored(t, h)
	if next := record.New(h.Dir, h.Store, h.Trees, h.Name, st).NewIno(); next != skipped+1 {
		t.Errorf("the next owner goes on with %d, want %d", next, skipped+1)
	}
}

func FuzzLoad(f *testing.F) {
	h := enginetest.Record(f, record.Record{Setup: record.Setup{Source: "/\xff"}, Landing: &record.Landing{Head: cas.Sum(nil)}}, "")
	seed, err := json.Marshal(h.State().Record)
	disktest.Must(f, err)
	f.Add(seed)
	f.Add([]byte("null"))
	f.Fuzz(func(t *testing.T, data []byte) {
		object, err := h.Store.PutRaw(data)
		disktest.Must(t, err)
		st, err := record.Load(h.Store, h.Trees, object)
		if err == nil {
			_, err = json.Marshal(&st.Record)
		}
		if err != nil && !record.IsDamage(err) {
			t.Fatalf("%v is not reported as damage", err)
		}
	})
}

func TestFilterIsTheSameAfterARestart(t *testing.T) {
	filter := record.Filter{Exclude: []api.Text{"*.o", record.IgnoredDirsMark}}
	h := enginetest.Record(t, record.Record{Setup: record.Setup{Filter: filter}}, "")
	if st, _ := stored(t, h); !reflect.DeepEqual(st.Filter, h.State().Filter) {
		t.Errorf("the filter %+v came back as %+v", h.State().Filter, st.Filter)
	}
}
