package cas

import "testing"

func TestRandomRunIsLookedAtAgainSoon(t *testing.T) {
	at := place{span: span{size: headerSize + smallestSampled}}
	for length, want := range map[int]int{0: 0, 7: 0, 70: 9, 1 << 20: 254} {
		run, unseen := randomRun{size: at.size, length: length}, 0
		for run.passesOver(at) {
			unseen++
		}
		if unseen != want {
			t.Errorf("after %d random records, %d went unseen; want %d", length, unseen, want)
		}
	}
}
