package textdiff

import (
	"bytes"
	"slices"
)

// maxFewEdits is how many lines [fewEdits] lets a text add, delete or replace.
const maxFewEdits = 1000

// bytesPerStep is how many bytes are compared or scanned for one step of effort.
const bytesPerStep = 128

// reach is how far some number of changed lines lead on one diagonal, which is
// the number of old lines passed less the number of new ones.
type reach struct {
	x, y int32 // offsets in the old and the new text; x is unreached if none leads there
	from int8  // the diagonal before the last change, relative to this one
}

// fewEdits returns the edits that turn a into b, in bytes, if few lines differ.
// It keeps nothing for each line, so its memory does not grow with the texts.
//
// Replacing a line counts as one change. Among equal lines it would otherwise
// pass for an insertion and a deletion far away, and a merge would move the
// lines between those.
func fewEdits(work *effort, a, b []byte) (edits []Edit, ok bool) {
	s := fewSearch{work: work, a: a, b: b}
	s.rounds = [][]reach{{s.follow(reach{})}}
	for d := 0; ; d++ {
		for i, r := range s.rounds[d] {
			if int(r.x) == len(a) && int(r.y) == len(b) {
				return s.edits(i - d), true
			}
		}
		if d == maxFewEdits {
			return nil, false
		}
		next := make([]reach, 2*d+3)
		for i := range next {
			if work.spent() {
				return nil, false
			}
			next[i] = s.best(d, i-d-1)
		}
		s.rounds = append(s.rounds, next)
	}
}

// fewSearch is the search of Ukkonen, "Algorithms for Approximate String
// Matching", over lines.
type fewSearch struct {
	work *effort
	a, b []byte
	// rounds[d][d+k] is the reach of d changes on diagonal k.
	rounds [][]reach
}

// best returns the reach on diagonal k of one change more than d.
func (s *fewSearch) best(d, k int) reach {
	best := reach{x: unreached}
	for _, from := range [...]int8{0, -1, 1} {
		i := d + k + int(from)
		if i < 0 || i > 2*d {
			continue
		}
		if r := s.change(s.rounds[d][i], from); r.x > best.x {
			best = r
		}
	}
	if best.x == unreached {
		return best
	}
	return s.follow(best)
}

// change passes one changed line after r: an old one if from is -1, a new one if
// it is 1, and one of each if it is 0.
func (s *fewSearch) change(r reach, from int8) reach {
	takesOld, takesNew := from <= 0, from >= 0
	if r.x == unreached || takesOld && int(r.x) == len(s.a) || takesNew && int(r.y) == len(s.b) {
		return reach{x: unreached}
	}
	if takesOld {
		r.x += s.lineSize(s.a[r.x:])
	}
	if takesNew {
		r.y += s.lineSize(s.b[r.y:])
	}
	r.from = from
	return r
}

func (s *fewSearch) lineSize(text []byte) int32 {
	size := bytes.IndexByte(text, '\n') + 1
	if size == 0 {
		size = len(text)
	}
	s.work.steps += 1 + size/bytesPerStep
	return int32(size)
}

// follow passes the equal lines after r.
func (s *fewSearch) follow(r reach) reach {
	a, b := s.a[r.x:], s.b[r.y:]
	equal := commonPrefix(a, b)
	s.work.steps += 1 + equal/bytesPerStep
	if equal < max(len(a), len(b)) {
		equal = bytes.LastIndexByte(a[:equal], '\n') + 1
	}
	r.x += int32(equal)
	r.y += int32(equal)
	return r
}

// edits traces the way back from diagonal k of the last round.
func (s *fewSearch) edits(k int) (edits []Edit) {
	for d := len(s.rounds) - 1; d > 0; d-- {
		from := s.rounds[d][d+k].from
		k += int(from)
		start := s.rounds[d-1][d-1+k]
		end := s.change(start, from)
		if last := len(edits) - 1; last >= 0 && edits[last].Old == int(end.x) {
			edits[last].Old, edits[last].New = int(start.x), int(start.y)
			continue
		}
		edits = append(edits, Edit{int(start.x), int(end.x), int(start.y), int(end.y)})
	}
	slices.Reverse(edits)
	return edits
}

// commonPrefix counts the bytes that a and b start with alike.
func commonPrefix(a, b []byte) (n int) {
	size := min(len(a), len(b))
	for _, stride := range [...]int{4096, 64, 1} {
		for n+stride <= size && bytes.Equal(a[n:n+stride], b[n:n+stride]) {
			n += stride
		}
	}
	return n
}
