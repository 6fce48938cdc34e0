package stale

import (
	"context"
	"math"
	"sync"
	"time"
)

const (
	// quickBudget keeps the look before a command to a small part of what "run" costs.
	quickBudget = 150
	// restFactor is how many times as long as a whole search the next one waits.
	restFactor = 20
)

// Hint finds out whether one sandbox's source has changed, without making a command
// wait for a walk of it. The zero value is ready, and safe for concurrent use.
type Hint struct {
	mu sync.Mutex
	// suspect is the path that last differed. It is looked at first.
	suspect string
	// untold says that a whole search found suspect, and nobody has been told.
	untold    bool
	searching bool
	restUntil time.Time
}

// Quick looks briefly for a difference, beginning with the paths in first. If it
// finds none and could not look everywhere, due says whether to call Thorough now.
func (h *Hint) Quick(ctx context.Context, src Source, first []string) (path string, due bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.suspect != "" {
		first = append([]string{h.suspect}, first...)
	}
	path, whole := src.Find(ctx, first, quickBudget)
	h.suspect, h.untold = path, false
	due = !whole && !h.searching && time.Now().After(h.restUntil)
	h.searching = h.searching || due
	return path, due
}

// Thorough searches the whole source, and keeps what it finds for Untold and Quick.
func (h *Hint) Thorough(ctx context.Context, src Source) {
	began := time.Now()
	path, _ := src.Find(ctx, nil, math.MaxInt)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.searching = false
	h.restUntil = time.Now().Add(restFactor * time.Since(began))
	if path != "" {
		h.suspect, h.untold = path, true
	}
}

// Untold reports whether Thorough has found something since the last Quick.
func (h *Hint) Untold() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.untold
}
