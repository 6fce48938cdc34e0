package textdiff

// maxCost is how many edits a search tries from each end before it settles for
// the best it has seen. The work for each line is in proportion to it.
const maxCost = 256

// point lies after x old lines and y new ones.
type point struct{ x, y int }

// frontier holds, for each diagonal k = x-y, the greatest x that a search has
// reached from its own end, as in Myers, "An O(ND) Difference Algorithm".
type frontier [2*maxCost + 3]int32

const (
	middle    = maxCost + 1 // the place of diagonal 0
	unreached = -1
)

// split returns a point strictly between the ends of a and b, which differ in
// their first and in their last items, and whether a shortest path crosses it.
func (m *matcher) split(a, b []int32) (at point, shortest bool) {
	delta := len(a) - len(b)
	m.forward[middle], m.backward[middle] = 0, 0
	for d := 1; d <= maxCost; d++ {
		m.work.steps += m.forward.advance(a, b, d, false)
		if delta%2 != 0 {
			if at, ok := m.forward.meets(&m.backward, d, d-1, len(a), delta); ok {
				return at, true
			}
		}
		m.work.steps += m.backward.advance(a, b, d, true)
		if delta%2 == 0 {
			if at, ok := m.backward.meets(&m.forward, d, d, len(a), delta); ok {
				return point{len(a) - at.x, len(b) - at.y}, true
			}
		}
	}
	ahead, behind := m.forward.furthest(), m.backward.furthest()
	if behind.x+behind.y > ahead.x+ahead.y {
		return point{len(a) - behind.x, len(b) - behind.y}, false
	}
	return ahead, false
}

// advance extends f from d-1 edits to d, and returns the steps that this took.
func (f *frontier) advance(a, b []int32, d int, fromEnd bool) (steps int) {
	f[middle-d-1], f[middle+d+1] = unreached, unreached
	for k := -d; k <= d; k += 2 {
		x := unreached
		if left := int(f[middle+k-1]); left != unreached && left < len(a) {
			x = left + 1
		}
		if above := int(f[middle+k+1]); above > x && above-k <= len(b) {
			x = above
		}
		start := x
		switch {
		case x == unreached:
		case fromEnd:
			for x < len(a) && x-k < len(b) && a[len(a)-1-x] == b[len(b)-1-x+k] {
				x++
			}
		default:
			for x < len(a) && x-k < len(b) && a[x] == b[x-k] {
				x++
			}
		}
		f[middle+k] = int32(x)
		steps += 1 + x - start
	}
	return steps
}

// meets looks for a diagonal on which f, after d edits, has passed the search
// from the other end, after otherD.
func (f *frontier) meets(other *frontier, d, otherD, width, delta int) (point, bool) {
	for k := min(d, delta+otherD); k >= max(-d, delta-otherD); k -= 2 {
		x, rest := int(f[middle+k]), int(other[middle+delta-k])
		if x != unreached && rest != unreached && x+rest >= width {
			return point{x, x - k}, true
		}
	}
	return point{}, false
}

func (f *frontier) furthest() (best point) {
	for k := -maxCost; k <= maxCost; k += 2 {
		if x := int(f[middle+k]); x != unreached && 2*x-k > best.x+best.y {
			best = point{x, x - k}
		}
	}
	return best
}
