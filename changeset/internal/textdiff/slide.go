package textdiff

// A run of changed lines can often stand in several places: it moves down by
// one if its first line equals the line after it. All places give a diff of the
// same length, but only some read well.

// run is the changed lines [start, end) of a text, which may be none.
type run struct {
	text
	start, end int
}

func (r *run) next() {
	r.start = r.end + 1
	r.end = r.runEnd(r.start)
}

func (r *run) previous() {
	r.end = r.start - 1
	r.start = r.runStart(r.end)
}

// up moves r by one line if it can, joining any run that it meets, and keeps
// the run that faces it in step.
func (r *run) up(facing *run) bool {
	if r.start == 0 || r.lines[r.start-1] != r.lines[r.end-1] {
		return false
	}
	r.changed[r.start-1], r.changed[r.end-1] = true, false
	r.start, r.end = r.runStart(r.start-1), r.end-1
	facing.previous()
	return true
}

func (r *run) down(facing *run) bool {
	if r.end == len(r.lines) || r.lines[r.start] != r.lines[r.end] {
		return false
	}
	r.changed[r.start], r.changed[r.end] = false, true
	r.start, r.end = r.start+1, r.runEnd(r.end)
	facing.next()
	return true
}

func (t text) slideRuns(other text) {
	r, facing := run{t, 0, t.runEnd(0)}, run{other, 0, other.runEnd(0)}
	for {
		if r.end > r.start {
			r.settle(&facing)
		}
		if r.end == len(t.lines) {
			return
		}
		r.next()
		facing.next()
	}
}

// settle joins r with the runs that it can reach. Then it puts it opposite a
// change of the other text, or else where its edges best follow the layout.
func (r *run) settle(facing *run) {
	const maxRounds, maxLookBack = 16, 100
	var highest, paired int // values of r.end
	for round := 1; ; round++ {
		size := r.end - r.start
		for moved := true; moved; {
			moved = r.up(facing)
		}
		highest, paired = r.end, 0
		for moved := true; moved; moved = r.down(facing) {
			if facing.end > facing.start {
				paired = r.end
			}
		}
		if size == r.end-r.start {
			break
		}
		if round == maxRounds {
			return
		}
	}
	best := paired
	if paired == 0 {
		size := r.end - r.start
		cost := func(end int) int { return r.edgeCost(end-size) + r.edgeCost(end) }
		best = r.end
		for end := r.end - 1; end >= max(highest, r.end-min(size+1, maxLookBack)); end-- {
			if cost(end) < cost(best) {
				best = end
			}
		}
	}
	for range r.end - best {
		r.up(facing)
	}
}

// edgeCost is how badly a change would start or end before line i. Edges
// belong after blank lines and before what is least indented.
func (t text) edgeCost(i int) int {
	const perColumn, notAfterBlank, beforeBlank, beforeCloser, maxBlanks = 4, 3, 1, 8, 20
	cost := 0
	if i > 0 && indentOf(t.lines[i-1]) >= 0 {
		cost += notAfterBlank
	}
	for n, line := range t.lines[i:min(i+maxBlanks, len(t.lines))] {
		indent := indentOf(line)
		if indent < 0 {
			continue
		}
		if n > 0 {
			cost += beforeBlank
		} else if i > 0 && indentOf(t.lines[i-1]) > indent {
			cost += beforeCloser
		}
		return cost + perColumn*indent
	}
	return cost
}

// indentOf returns the column at which a line's text starts, or -1 if it is blank.
func indentOf(line string) int {
	const tab, limit = 8, 200
	column := 0
	for i := range len(line) {
		switch c := line[i]; {
		case i == limit:
			return column
		case c == ' ':
			column++
		case c == '\t':
			column += tab - column%tab
		case c != '\r' && c != '\n':
			return column
		}
	}
	return -1
}
