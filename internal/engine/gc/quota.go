package gc

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/ui/units"
	"github.com/snapfs-go/snapfs/snapshot"
)

// countLifetime is how long a count stays good while the record does not change.
// It must expire, because closing a deleted file frees blocks and changes no record.
const countLifetime = time.Second

// Quota caps the stored bytes that a sandbox needs and that its source never had.
// To stay cheap it goes by [record.Handle.Added], which includes garbage, and works
// out the true figure only when that reaches the cap.
type Quota struct {
	c       *Collector
	life    context.Context
	sandbox Sandbox
	rec     *record.Handle

	// mu is held through a recount, and guards the state and the time of the last.
	// They keep writers that are refused from counting again and again.
	mu        sync.Mutex
	counted   *record.State
	countedAt time.Time
}

// NewQuota returns the quota of a sandbox. A recount stops when life ends.
func (c *Collector) NewQuota(life context.Context, s Sandbox) *Quota {
	return &Quota{c: c, life: life, sandbox: s, rec: s.Record()}
}

// Fits is a quick Admit that goes by the running count, which may be too high.
func (q *Quota) Fits(unsaved int64) bool {
	limit := q.rec.State().MaxSize
	return limit <= 0 || q.rec.Added.Load()+unsaved <= limit
}

// Admit fails unless the sandbox may hold that many bytes beyond those stored.
// It may save the sandbox, so the caller holds no lock.
func (q *Quota) Admit(unsaved int64) error {
	if q.Fits(unsaved) {
		return nil
	}
	if err := q.recount(); err != nil {
		q.c.cfg.Log.Error(q.c.cfg.Explain("count what the sandbox holds", err).Error(), "sandbox", q.rec.Name)
	}
	if q.Fits(unsaved) {
		return nil
	}
	limit := units.Bytes(q.rec.State().MaxSize)
	return fmt.Errorf("the sandbox %s may add %s to the store: %w", q.rec.Name, limit, syscall.EDQUOT)
}

// recount sets the running count to the true figure.
func (q *Quota) recount() error {
	defer q.rec.Store.Pin()()
	q.mu.Lock()
	defer q.mu.Unlock()
	if _, err := q.sandbox.Save(q.life); err != nil {
		return err
	}
	st, before := q.rec.State(), q.rec.Added.Load()
	if st == q.counted && time.Since(q.countedAt) < countLifetime {
		return nil
	}
	used, err := q.count(st)
	q.counted, q.countedAt = st, time.Now()
	if err != nil {
		return err
	}
	q.rec.Added.Add(used - before)
	q.c.addSettled(min(used-before, 0))
	return nil
}

// count first traces all that came from the source, so that the tracer skips it,
// and then adds up the rest. An object that is lost takes no room.
func (q *Quota) count(st *record.State) (bytes int64, err error) {
	var seen cas.Marks
	counting := false
	t := newTracer(q.life, q.rec.Trees, func(h cas.Hash) error {
		if seen.Add(h) && counting {
			bytes += q.rec.Store.SizeOf(h)
		}
		return nil
	})
	t.failed = func(string, error) error { return nil }
	var base snapshot.Entry
	for c, err := range q.rec.Trees.History(st.Head) {
		if err != nil {
			break
		}
		var fromSource []snapshot.Entry
		if c.Base != base {
			base = c.Base
			fromSource = append(fromSource, base)
		}
		if c.Number == 0 {
			fromSource = c.Trees()
		} else if c.Source != nil {
			fromSource = append(fromSource, c.Source.Before, c.Source.After)
		}
		if err := t.tree(fromSource...); err != nil {
			return 0, err
		}
	}
	counting = true
	if err := t.live(q.sandbox); err != nil {
		return 0, err
	}
	err = t.state(st)
	return bytes, err
}

// WriteFile stores what r yields as a file, as far as the quota admits it.
func (q *Quota) WriteFile(r io.Reader) (snapshot.Entry, error) {
	// The blocks are counted apart: no tree holds them yet, so a recount would miss them.
	limited := &quotaReader{quota: q, r: r}
	defer func() { q.rec.Added.Add(limited.stored.Load()) }()
	return q.rec.CountingInto(&limited.stored).WriteFile(snapshot.Entry{Type: snapshot.TypeFile}, limited)
}

type quotaReader struct {
	quota  *Quota
	r      io.Reader
	stored atomic.Int64
}

func (r *quotaReader) Read(p []byte) (int, error) {
	n, err := r.r.Read(p)
	if n > 0 {
		if refusal := r.quota.Admit(r.stored.Load() + int64(n)); refusal != nil {
			return 0, refusal
		}
	}
	return n, err
}
