package textdiff

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSearchEndsAtItsLimit(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	a, b := newText(randomLines(rng, MaxLines, 8)), newText(randomLines(rng, MaxLines, 8))
	work := &effort{ctx: t.Context()}
	markChanges(work, a, b)
	if work.steps < maxSteps || work.steps > maxSteps+maxSteps/10 {
		t.Errorf("the search took %d steps, and its limit is %d", work.steps, maxSteps)
	}
	unchanged := func(t text) (lines []string) {
		for i, line := range t.lines {
			if !t.changed[i] {
				lines = append(lines, line)
			}
		}
		return lines
	}
	if !slices.Equal(unchanged(a), unchanged(b)) {
		t.Error("the lines that count as unchanged differ")
	}
}

func TestFewEditsTurnOneTextIntoTheOther(t *testing.T) {
	rng := rand.New(rand.NewPCG(11, 12))
	random := func() []byte {
		text := strings.Join(randomLines(rng, rng.IntN(20), 1+rng.IntN(12)), "")
		return []byte(text[:max(0, len(text)-rng.IntN(2))])
	}
	startsLine := func(text []byte, at int) bool { return at == 0 || at == len(text) || text[at-1] == '\n' }
	for range 20_000 {
		a, b := random(), random()
		edits, ok := fewEdits(&effort{ctx: t.Context()}, a, b)
		var got []byte
		at := 0
		for i, e := range edits {
			whole := startsLine(a, e.Old) && startsLine(a, e.OldEnd) && startsLine(b, e.New) && startsLine(b, e.NewEnd)
			if !whole || i > 0 && e.Old <= at {
				t.Fatalf("%q to %q: the edit %v splits a line or touches the last", a, b, e)
			}
			got, at = slices.Concat(got, a[at:e.Old], b[e.New:e.NewEnd]), e.OldEnd
		}
		if got = append(got, a[at:]...); !ok || !bytes.Equal(got, b) {
			t.Fatalf("the edits of %q give %q, want %q", a, got, b)
		}
	}
}

func TestValuesOfALongColumnMergeInPlace(t *testing.T) {
	const rows = MaxLines + 10
	column := func(ones ...int) []byte {
		text := bytes.Repeat([]byte("0\n"), rows)
		for _, row := range ones {
			text[2*row] = '1'
		}
		return text
	}
	got, conflicts := mustMerge(t, column(), column(5, 70_000, 900_000), column(40, 70_000, rows-1), "", "")
	if conflicts != 0 || !bytes.Equal(got, column(5, 40, 70_000, 900_000, rows-1)) {
		t.Errorf("the merge has %d conflicts, or moved a value", conflicts)
	}
	if _, conflicts := mustMerge(t, column(), column(5), column(6), "", ""); conflicts != 1 {
		t.Errorf("edits that touch gave %d conflicts", conflicts)
	}
}
