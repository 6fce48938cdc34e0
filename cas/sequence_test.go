package cas_test

import (
	"bytes"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
)

func TestASequenceReadsEachLinkOfAChainOnce(t *testing.T) {
	m := withDeltas(t, 0)
	s := open(t, m, 0)
	must(s.Get(cas.Sum(version(0))))
	reads := 0
	m.SetHook(func(op, _ string) error {
		if op == "ReadAt" {
			reads++
		}
		return nil
	})
	defer m.SetHook(nil)
	sequence := s.NewSequence()
	for _, want := range versions(3, 2, 1, 0) {
		if got := must(sequence.AppendTo([]byte("kept"), cas.Sum(want))); !bytes.Equal(got, append([]byte("kept"), want...)) {
			t.Errorf("got %.16q, want %.12q", got, want)
		}
	}
	if reads != 4 {
		t.Errorf("four versions took %d reads", reads)
	}
}
