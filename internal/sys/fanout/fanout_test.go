package fanout

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
)

func TestNestedLoopsVisitAll(t *testing.T) {
	p := New(4)
	var sum atomic.Int64
	err := p.Each(50, func(i int) error {
		return p.Each(50, func(j int) error {
			sum.Add(int64(i*50 + j))
			return nil
		})
	})
	if err != nil || sum.Load() != 2500*2499/2 || p.spare.Load() != 3 {
		t.Fatalf("error %v, sum %d, %d spare", err, sum.Load(), p.spare.Load())
	}
}

func TestWorkersRunAtOnce(t *testing.T) {
	var all sync.WaitGroup
	all.Add(3)
	if err := New(3).Each(3, func(int) error { all.Done(); all.Wait(); return nil }); err != nil {
		t.Fatal(err)
	}
}

func TestErrorEndsTheLoop(t *testing.T) {
	calls, failure := 0, errors.New("failure")
	err := New(1).Each(10, func(int) error { calls++; return failure })
	if !errors.Is(err, failure) || calls != 1 {
		t.Fatalf("error %v after %d calls", err, calls)
	}
}
