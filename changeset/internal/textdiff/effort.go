package textdiff

import "context"

// maxSteps is the work that one comparison of two texts may do while it
// searches. A step is about one comparison of two lines.
const maxSteps = 1 << 26

// effort counts the work of one comparison, and notices when its caller has left.
type effort struct {
	ctx   context.Context
	steps int
}

// spent reports whether the search must end.
func (e *effort) spent() bool { return e.steps > maxSteps || e.ctx.Err() != nil }
