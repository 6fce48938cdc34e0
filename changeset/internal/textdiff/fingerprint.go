package textdiff

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
)

// maxPlaces bounds the places of a text that are looked at for one edit.
const maxPlaces = 1000

// Fingerprints returns a different hash for each edit from a to b. It stays the
// same when other edits are added to b or taken out of it, and when edits that
// are further away than [DefaultContext] lines are made in a.
//
// It covers the edit's lines and its context in a. Equal edits with equal context
// are told apart by their rank among the places of a that look like the edit,
// before or after it is made. So making one of them leaves the others their ranks.
// The number of those places counts too: when it changes, no edit inherits the
// fingerprint of another.
func Fingerprints(a, b []string, edits []Edit) []string {
	text := indexLines(a)
	prints := make([]string, len(edits))
	for i, e := range edits {
		start := max(e.Old-DefaultContext, 0)
		end := min(e.OldEnd+DefaultContext, len(a))
		before, after := a[start:end], slices.Concat(a[start:e.Old], b[e.New:e.NewEnd], a[e.OldEnd:end])
		rank, total := text.rank(start, before, after)

		h := sha256.New()
		fmt.Fprintln(h, rank, total, e.Old-start, len(before), len(after))
		for _, line := range slices.Concat(before, after) {
			fmt.Fprintln(h, len(line))
			_, _ = io.WriteString(h, line) // A hash takes all that it is given.
		}
		prints[i] = string(h.Sum(nil))
	}
	return prints
}

// indexedText is a text with the numbers at which each line stands.
type indexedText struct {
	lines []string
	at    map[string][]int
}

func indexLines(lines []string) indexedText {
	at := map[string][]int{}
	for i, line := range lines {
		at[line] = append(at[line], i)
	}
	return indexedText{lines, at}
}

// rank counts the places at which one of runs begins: those before start, and all.
// In a text that repeats itself too much for that, it returns start and 0.
func (t indexedText) rank(start int, runs ...[]string) (rank, total int) {
	var places []int
	for _, run := range runs {
		found, ok := t.find(run)
		if !ok {
			return start, 0
		}
		places = append(places, found...)
	}
	slices.Sort(places)
	places = slices.Compact(places)
	rank, _ = slices.BinarySearch(places, start)
	return rank, len(places)
}

// find returns where run begins. It fails if even its rarest line is too common.
func (t indexedText) find(run []string) (places []int, ok bool) {
	if len(run) == 0 {
		return nil, true
	}
	rarest := 0
	for i, line := range run {
		if len(t.at[line]) < len(t.at[run[rarest]]) {
			rarest = i
		}
	}
	candidates := t.at[run[rarest]]
	if len(candidates) > maxPlaces {
		return nil, false
	}
	for _, at := range candidates {
		start := at - rarest
		if start >= 0 && start+len(run) <= len(t.lines) && slices.Equal(t.lines[start:start+len(run)], run) {
			places = append(places, start)
		}
	}
	return places, true
}
