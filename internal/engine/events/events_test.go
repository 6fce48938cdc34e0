package events

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

func addCheckpoints(f *Feed, sandbox string, count int) {
	for number := range count {
		f.add(event{kind: api.EventCheckpoint, sandbox: sandbox, id: sandbox + "@1", checkpoint: number})
	}
}

func start(f *Feed) string { return f.Read(context.Background(), api.EventsRequest{}).Cursor }

func TestAReaderResumesAfterAnyEvent(t *testing.T) {
	f := New()
	addCheckpoints(f, "earlier", kept-2) // What follows wraps around the ring.
	cursor := start(f)
	addCheckpoints(f, "a", 5)
	for number := range 5 {
		got := f.Read(t.Context(), api.EventsRequest{After: cursor})
		if got.Reset || len(got.Events) != 5-number || got.Events[0].Checkpoint != number {
			t.Fatalf("before event %d: %+v", number, got)
		}
		cursor = got.Events[0].Cursor
	}
}

func TestAPlaceThatIsNotKnownIsAReset(t *testing.T) {
	f := New()
	tooOld := start(f)
	addCheckpoints(f, "a", 1)
	oldest := start(f)
	addCheckpoints(f, "a", kept)
	if got := f.Read(t.Context(), api.EventsRequest{After: oldest}); got.Reset || len(got.Events) != kept {
		t.Errorf("the oldest place gave %d events, and reset is %v", len(got.Events), got.Reset)
	}
	for _, cursor := range []string{"", tooOld, start(New()), "7", f.prefix + "-1", f.cursor(kept + 2)} {
		got := f.Read(t.Context(), api.EventsRequest{After: cursor, WaitMS: time.Hour.Milliseconds()})
		if !got.Reset || len(got.Events) > 0 || got.Cursor != f.cursor(kept+1) {
			t.Errorf("after %q: %+v", cursor, got)
		}
	}
}

func TestAWaitEndsOnlyWithAnEventThatWasAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := New()
		answers := make(chan api.Events, 2)
		for _, sandbox := range []string{"b", "b@1"} {
			req := api.EventsRequest{After: start(f), Sandbox: sandbox, WaitMS: 1 << 62}
			go func() { answers <- f.Read(t.Context(), req) }()
		}
		addCheckpoints(f, "a", 3)
		synctest.Wait()
		if len(answers) > 0 {
			t.Fatalf("another sandbox's event ended the wait: %+v", <-answers)
		}
		addCheckpoints(f, "b", 1)
		for range 2 {
			if got := <-answers; len(got.Events) != 1 || got.Events[0].Sandbox != "b" {
				t.Errorf("got %+v", got)
			}
		}
		if got := f.Read(t.Context(), api.EventsRequest{After: start(f), WaitMS: 500}); got.Reset || len(got.Events) > 0 {
			t.Errorf("after a wait in which nothing happened: %+v", got)
		}
	})
}

func TestConcurrentWritersLoseAndReorderNothing(t *testing.T) {
	f := New()
	req := api.EventsRequest{After: start(f), WaitMS: time.Minute.Milliseconds()}
	const each = kept / 2
	var writers sync.WaitGroup
	defer writers.Wait()
	writers.Go(func() { addCheckpoints(f, "a", each) })
	writers.Go(func() { addCheckpoints(f, "b", each) })
	next := map[string]int{}
	for next["a"] < each || next["b"] < each {
		got := f.Read(t.Context(), req)
		if len(got.Events) == 0 {
			t.Fatalf("after %v: %+v", next, got)
		}
		for _, e := range got.Events {
			if e.Checkpoint != next[e.Sandbox] {
				t.Fatalf("after %v came %+v", next, e)
			}
			next[e.Sandbox]++
		}
		req.After = got.Cursor
	}
}

func BenchmarkAdd(b *testing.B) {
	f := New()
	b.ReportAllocs()
	for b.Loop() {
		f.add(event{api.EventCheckpoint, "a", "a@1", 1, time.Now()})
	}
}
