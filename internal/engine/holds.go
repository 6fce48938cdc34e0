package engine

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// hold keeps the engine's other calls out of one real directory, so that no
// import sees a landing half done and no two landings interleave.
type hold struct {
	dir  string
	done chan struct{}
}

type holdKey struct{}

func overlap(a, b string) bool { return abspath.Within(a, b) || abspath.Within(b, a) }

// holdDir waits until it has dir to itself. Holding a directory again under
// the returned context, or one that overlaps it, costs nothing.
func (e *Engine) holdDir(ctx context.Context, dir string) (context.Context, func(), error) {
	if h, ok := ctx.Value(holdKey{}).(*hold); ok && overlap(h.dir, dir) {
		return ctx, func() {}, nil
	}
	h := &hold{dir, make(chan struct{})}
	for other := e.tryHold(h); other != nil; other = e.tryHold(h) {
		select {
		case <-other.done:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	return context.WithValue(ctx, holdKey{}, h), func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.holds, h)
		close(h.done)
	}, nil
}

// tryHold takes h, or returns a hold that stands in its way.
func (e *Engine) tryHold(h *hold) *hold {
	e.mu.Lock()
	defer e.mu.Unlock()
	for other := range e.holds {
		if overlap(other.dir, h.dir) {
			return other
		}
	}
	e.holds[h] = struct{}{}
	return nil
}

// refuseIfHalfChanged fails if a landing in dir was interrupted and could not
// be completed. The caller holds dir, so none is merely under way.
func (e *Engine) refuseIfHalfChanged(dir string) error {
	for _, s := range e.all() {
		if l := s.now().Landing; l != nil && overlap(dir, string(l.Dir)) {
			return api.Errorf(api.ErrBusy, "%s is in the middle of an interrupted change from the sandbox %s\n\"snapfs checkpoint -s %[2]s\" completes it, or says what is in the way.",
				phrase.Quote(string(l.Dir)), s.name)
		}
	}
	return nil
}
