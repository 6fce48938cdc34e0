package textdiff

import (
	"slices"
	"sort"
)

// sequence is a stretch of lines as numbers, equal for equal lines.
type sequence struct {
	ids  []int32
	line []int32 // where each stands in its text
}

func (s sequence) cut(from, to int) sequence { return sequence{s.ids[from:to], s.line[from:to]} }

func (s sequence) from(i int) sequence { return s.cut(i, len(s.ids)) }

// matcher finds the lines that two texts share.
type matcher struct {
	work              *effort
	a, b              text
	distinct          int // ids are below this
	forward, backward frontier
}

func markChanges(work *effort, a, b text) {
	head, tail := commonEnds(a.lines, b.lines)
	m := &matcher{work: work, a: a, b: b}
	x, y := m.number(head, tail)
	m.compare(x, y, true)
}

// number turns the lines between head and tail into sequences. Lines that only
// one side has are marked and left out, which settles most real edits.
func (m *matcher) number(head, tail int) (x, y sequence) {
	ids := map[string]int32{}
	var sides []uint8 // by id, a bit for each text that has the line
	idsOf := func(t text, side uint8) []int32 {
		out := make([]int32, len(t.lines)-head-tail)
		for i := range out {
			id, ok := ids[t.lines[head+i]]
			if !ok {
				id, sides = int32(len(sides)), append(sides, 0)
				ids[t.lines[head+i]] = id
			}
			out[i] = id
			sides[id] |= side
		}
		return out
	}
	shared := func(t text, all []int32) sequence {
		s := sequence{ids: all[:0]}
		for i, id := range all {
			if sides[id] == 1|2 {
				s.ids, s.line = append(s.ids, id), append(s.line, int32(head+i))
			} else {
				t.changed[head+i] = true
			}
		}
		return s
	}
	allA, allB := idsOf(m.a, 1), idsOf(m.b, 2)
	m.distinct = len(sides)
	return shared(m.a, allA), shared(m.b, allB)
}

// compare marks the lines of x and y that are not common. If the two differ by
// more than the search may spend, and mayAnchor is set, it first pairs the lines
// that each has once: that keeps the diff of a large move small. Once the
// effort is spent, all that is left counts as changed.
func (m *matcher) compare(x, y sequence, mayAnchor bool) {
	for ; ; mayAnchor = false {
		head, tail := commonEnds(x.ids, y.ids)
		x, y = x.cut(head, len(x.ids)-tail), y.cut(head, len(y.ids)-tail)
		if len(x.ids) == 0 || len(y.ids) == 0 || m.work.spent() {
			break
		}
		at, shortest := m.split(x.ids, y.ids)
		if !shortest && mayAnchor {
			for _, p := range slices.Backward(m.anchors(x.ids, y.ids)) {
				m.compare(x.from(p.x+1), y.from(p.y+1), false)
				x, y = x.cut(0, p.x), y.cut(0, p.y)
			}
			continue
		}
		// Recursing into the smaller part keeps the stack shallow.
		if 2*(at.x+at.y) < len(x.ids)+len(y.ids) {
			m.compare(x.cut(0, at.x), y.cut(0, at.y), false)
			x, y = x.from(at.x), y.from(at.y)
		} else {
			m.compare(x.from(at.x), y.from(at.y), false)
			x, y = x.cut(0, at.x), y.cut(0, at.y)
		}
	}
	for _, i := range x.line {
		m.a.changed[i] = true
	}
	for _, i := range y.line {
		m.b.changed[i] = true
	}
}

// anchors returns the longest chain of lines that x and y each have once and
// that stand in the same order in both.
func (m *matcher) anchors(x, y []int32) []point {
	const repeated = -1
	places := func(ids []int32) []int32 { // by id, counting from 1
		at := make([]int32, m.distinct)
		for i, id := range ids {
			if at[id] == 0 {
				at[id] = int32(i + 1)
			} else {
				at[id] = repeated
			}
		}
		return at
	}
	inX, inY := places(x), places(y)
	var ends []int32 // ends[n] is the best last item of a chain of n+1
	before := make([]int32, len(x))
	for i, id := range x {
		if inX[id] <= 0 || inY[id] <= 0 {
			continue
		}
		n := sort.Search(len(ends), func(n int) bool { return inY[x[ends[n]]] > inY[id] })
		if n > 0 {
			before[i] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, 0)
		}
		ends[n] = int32(i)
	}
	chain := make([]point, len(ends))
	for n := len(ends) - 1; n >= 0; n-- {
		if n < len(ends)-1 {
			ends[n] = before[ends[n+1]]
		}
		chain[n] = point{int(ends[n]), int(inY[x[ends[n]]]) - 1}
	}
	return chain
}
