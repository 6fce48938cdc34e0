package fuseconn

import "time"

const (
	spinTime = 50 * time.Microsecond
	// Up to freeMisses spins in a row may find nothing. Each further one doubles
	// the number of waits without a spin, up to maxMisses.
	freeMisses = 2
	maxMisses  = 10
)

// spinner decides whether the reader looks for a request again or sleeps.
// Waking it costs more than most requests do, so a short spin pays while a
// program on another processor sends one after another. On a busy machine it
// only keeps that program from running, so spins that find nothing grow rare.
type spinner struct {
	start  time.Time // zero unless spinning
	slept  bool
	misses int
	skip   int
}

// reset begins the wait for a request.
func (s *spinner) reset() { s.start, s.slept = time.Time{}, false }

// again is asked each time that there is no request.
func (s *spinner) again() bool {
	switch {
	case s.slept:
		return false
	case s.skip > 0:
		s.skip--
	case s.start.IsZero():
		s.start = time.Now()
		return true
	case time.Since(s.start) < spinTime:
		return true
	default:
		if s.misses = min(s.misses+1, maxMisses); s.misses > freeMisses {
			s.skip = 1 << (s.misses - freeMisses)
		}
	}
	s.slept = true
	return false
}

// found ends the wait.
func (s *spinner) found() {
	if !s.slept && !s.start.IsZero() && time.Since(s.start) < spinTime {
		s.misses = 0
	}
}
