package textdiff

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// checkedCost fails unless Diff's edits turn a into b, and returns their size.
func checkedCost(t *testing.T, a, b []string) (cost int) {
	t.Helper()
	var got []string
	at := 0
	edits, err := Diff(t.Context(), a, b)
	if err != nil {
		t.Fatal(err)
	}
	for i, e := range edits {
		if i > 0 && e.Old <= at {
			t.Fatalf("edit %v touches the one before it", e)
		}
		got = append(append(got, a[at:e.Old]...), b[e.New:e.NewEnd]...)
		at, cost = e.OldEnd, cost+e.OldEnd-e.Old+e.NewEnd-e.New
	}
	if got = append(got, a[at:]...); !slices.Equal(got, b) {
		t.Fatalf("the edits of %.40q give %.40q, want %.40q", a[:min(len(a), 50)], got[:min(len(got), 50)], b[:min(len(b), 50)])
	}
	return cost
}

func randomLines(rng *rand.Rand, n, kinds int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintln(rng.IntN(kinds))
	}
	return lines
}

func numbered(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintln("line", i)
	}
	return lines
}

func leastCost(a, b []string) int {
	row := make([]int, len(b)+1)
	for i := range a {
		last := slices.Clone(row)
		for j := range b {
			if row[j+1] = max(row[j], last[j+1]); a[i] == b[j] {
				row[j+1] = last[j] + 1
			}
		}
	}
	return len(a) + len(b) - 2*row[len(b)]
}

func TestSmallDiffsAreShortest(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		kinds := 1 + rng.IntN(8)
		a, b := randomLines(rng, rng.IntN(40), kinds), randomLines(rng, rng.IntN(40), kinds)
		if got, want := checkedCost(t, a, b), leastCost(a, b); got != want {
			t.Fatalf("%q to %q costs %d, want %d", a, b, got, want)
		}
	}
}

func TestHardInput(t *testing.T) {
	const n = 50_000
	rng := rand.New(rand.NewPCG(3, 4))
	unique, bits := numbered(n), randomLines(rng, n, 2)
	reversed := slices.Clone(unique)
	slices.Reverse(reversed)
	sprinkled := slices.Clone(bits)
	for i := 0; i < n; i += 20 {
		sprinkled[i] = "0\n"
	}
	for name, c := range map[string]struct {
		a, b    []string
		maxCost int
	}{
		"large move":      {unique, slices.Concat(unique[2000:], unique[:2000]), 4000},
		"reversed":        {unique, reversed, 2 * n},
		"two kinds":       {bits, randomLines(rng, n, 2), n / 2},
		"many small":      {bits, sprinkled, n / 10},
		"short and long":  {randomLines(rng, 9, 5), randomLines(rng, n, 5), n},
		"long and short":  {randomLines(rng, n, 500), randomLines(rng, 300, 500), n + 300},
		"one line repeat": {slices.Repeat([]string{"x\n"}, n), slices.Repeat([]string{"x\n", "y\n"}, n/2), n},
	} {
		t.Run(name, func(t *testing.T) {
			if cost := checkedCost(t, c.a, c.b); cost > c.maxCost {
				t.Errorf("%d lines changed, want at most %d", cost, c.maxCost)
			}
		})
	}
}

func TestHunks(t *testing.T) {
	long := strings.Join(numbered(20), "")
	for name, c := range map[string]struct{ a, b, want string }{
		"equal":      {"a\n", "a\n", ""},
		"from empty": {"", "a\n", "@@ -0,0 +1 @@\n+a\n"},
		"newline":    {"a\nb", "a\nb\n", "@@ -1,2 +1,2 @@\n a\n-b\n\\ No newline at end of file\n+b\n"},
		"CRLF":       {"a\r\n", "a\n", "@@ -1 +1 @@\n-a\r\n+a\n"},
		"two hunks": {long, strings.NewReplacer("line 0\n", "", "line 19\n", "").Replace(long),
			"@@ -1,4 +1,3 @@\n-line 0\n line 1\n line 2\n line 3\n@@ -17,4 +16,3 @@ line 15\n line 16\n line 17\n line 18\n-line 19\n"},
		"a comment stays with its function": {
			"x\n\n/*\n * b\n */\nb()\n", "x\n\n/*\n * a\n */\na()\n\n/*\n * b\n */\nb()\n",
			"@@ -1,5 +1,10 @@\n x\n \n+/*\n+ * a\n+ */\n+a()\n+\n /*\n  * b\n  */\n"},
		"a block stays whole": {
			"[\n\t{\n\t\tb\n\t},\n]\n", "[\n\t{\n\t\ta\n\t},\n\t{\n\t\tb\n\t},\n]\n",
			"@@ -1,4 +1,7 @@\n [\n+\t{\n+\t\ta\n+\t},\n \t{\n \t\tb\n \t},\n"},
		"a replacement stays together": {"x\nx\nx\n", "y\nx\nx\n", "@@ -1,3 +1,3 @@\n-x\n+y\n x\n x\n"},
	} {
		if got, err := unifiedDiff(t, Lines([]byte(c.a)), Lines([]byte(c.b))); err != nil || string(got) != c.want {
			t.Errorf("%s: got\n%swant\n%s", name, got, c.want)
		}
	}
}

func TestIsBinary(t *testing.T) {
	text := strings.Repeat("x", HeadSize-1)
	for data, want := range map[string]bool{"": false, "\xff\x1b": false, text + "\x00": true, text + "x\x00": false} {
		if IsBinary([]byte(data)) != want {
			t.Errorf("IsBinary of %d bytes is not %v", len(data), want)
		}
	}
}

func BenchmarkDiff(b *testing.B) {
	rng := rand.New(rand.NewPCG(5, 6))
	for _, kinds := range []int{2, 1000, 1 << 20} {
		x, y := randomLines(rng, 1<<20, kinds), randomLines(rng, 1<<20, kinds)
		b.Run(fmt.Sprint(kinds, " kinds of line"), func(b *testing.B) {
			for b.Loop() {
				_, _ = Diff(b.Context(), x, y)
			}
		})
	}
}

func unifiedDiff(t *testing.T, a, b []string) (out []byte, err error) {
	t.Helper()
	edits, err := Diff(t.Context(), a, b)
	unified := Unified{Old: a, New: b}
	for _, section := range Sections(Group(edits, DefaultContext), DefaultContext, len(a)) {
		out = unified.Append(out, section, "")
	}
	return out, err
}
