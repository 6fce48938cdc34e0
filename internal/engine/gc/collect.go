package gc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Collect frees what no sandbox needs, while the sandboxes stay in use. It waits
// for every older pin, so its caller must hold none.
func (c *Collector) Collect(ctx context.Context) (freed int64, err error) {
	ctx, cancel := context.WithCancel(ctx)
	var announcer sync.WaitGroup
	announcer.Go(func() { c.pins.announceWaits(ctx) })
	defer announcer.Wait()
	defer cancel()

	c.addRequests(1)
	defer c.addRequests(-1)
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	c.cfg.Sweep(ctx)
	return c.collect(ctx, c.cfg.Store.Collect, 0)
}

// Upgrade moves the store to the newest format, and reports whether it had another.
func (c *Collector) Upgrade(context.Context) (bool, error) {
	// The upgrade would otherwise wait for a background collection.
	c.addRequests(1)
	defer c.addRequests(-1)
	outdated := c.cfg.Store.Format() < cas.NewestFormat
	return outdated, c.cfg.Store.Upgrade()
}

// errCacheDropped ends a collection that is to be begun again.
var errCacheDropped = errors.New("a damaged cache was dropped")

// collectFunc is [cas.Store.Collect] or [cas.Store.Tidy].
type collectFunc func(context.Context, cas.Roots) (cas.Collected, error)

// collect keeps the import caches that are younger than keepCaches, even if no
// sandbox uses them. The caller has the turn.
func (c *Collector) collect(ctx context.Context, run collectFunc, keepCaches time.Duration) (int64, error) {
	// Saving turns files that were just deleted into garbage. If it fails, the
	// mount's own timer will report that.
	_ = c.SaveMounts(ctx)
	if err := c.cfg.Dirs.DropUnusedCaches(keepCaches); err != nil {
		return 0, err
	}
	for {
		m := &marker{Collector: c, ctx: ctx, plan: plan{trees: c.cfg.Trees}}
		compact := func(compactor *cas.Compactor) error { return m.plan.apply(ctx, compactor) }
		freed, err := run(ctx, cas.Roots{Live: m.markLive, Ref: m.markRef, Compact: compact})
		if errors.Is(err, errCacheDropped) {
			continue
		}
		if err != nil {
			return freed.Bytes, err
		}
		if freed.Cramped {
			notify.Notef(ctx, `the disk has too little room to compress all history; run "snapfs gc" again when there is more`)
		}
		c.settled.Store(c.cfg.Store.Size())
		return freed.Bytes, c.saveSettled()
	}
}

// marker marks all that is reachable, for one collection. An object that it
// cannot read stops the collection, since nobody knows what that refers to.
type marker struct {
	*Collector
	ctx    context.Context
	tracer *tracer
	plan   plan
}

// markLive marks what is in use in this process. The store calls it before markRef.
func (m *marker) markLive(marks *cas.Marks) error {
	m.tracer = newTracer(m.ctx, m.cfg.Trees, func(h cas.Hash) error {
		marks.Add(h)
		return nil
	})
	for _, s := range m.cfg.Sandboxes() {
		if err := m.markSandbox(s); err != nil {
			return blame(s.Record().Name, err)
		}
	}
	// The call that reads these trees could not get past a missing object either.
	m.skipMissing(true)
	return m.tracer.tree(m.pins.trees()...)
}

func (m *marker) markSandbox(s Sandbox) error {
	if err := s.Unreadable(); err != nil {
		return err
	}
	m.skipMissing(s.Record().State().LossAccepted)
	if err := m.tracer.live(s); err != nil {
		return err
	}
	return m.tracer.state(s.Record().State())
}

// skipMissing says whether the trace goes on past an object that the store lacks.
// It never passes one that is there but unreadable, which may be readable tomorrow.
func (m *marker) skipMissing(skip bool) {
	m.tracer.failed = func(path string, err error) error {
		if skip && errors.Is(err, cas.ErrNotFound) {
			return nil
		}
		return atPath(path, err)
	}
}

func (m *marker) markRef(marks *cas.Marks, ref string, h cas.Hash) error {
	marks.Add(h)
	switch {
	case ref == settledRef || strings.HasPrefix(ref, record.SpareRefs):
		return nil
	case strings.HasPrefix(ref, realdir.CacheRefs):
		return m.markCache(ref, h)
	case strings.HasPrefix(ref, record.Refs):
		return blame(strings.TrimPrefix(ref, record.Refs), m.markRecord(h))
	}
	return fmt.Errorf("this version does not know what the ref %s needs", phrase.Quote(ref))
}

func (m *marker) markRecord(h cas.Hash) error {
	st, err := record.Load(m.cfg.Store, m.cfg.Trees, h)
	if err != nil {
		return err
	}
	m.plan.states = append(m.plan.states, &st)
	m.skipMissing(st.LossAccepted)
	return m.tracer.state(&st)
}

func (m *marker) markCache(ref string, h cas.Hash) error {
	tree, err := m.cfg.Dirs.CachedTree(h)
	if err == nil {
		m.plan.imports = append(m.plan.imports, tree)
		m.skipMissing(false)
		err = m.tracer.tree(tree)
	}
	if !record.IsDamage(err) {
		return err
	}
	// An import may be using the damaged cache, so only a new collection may free it.
	if err := m.cfg.Dirs.DropCache(ref); err != nil {
		return err
	}
	return errCacheDropped
}

// blame names the sandbox whose damage stops a collection. Other errors pass unchanged.
func blame(name string, err error) error {
	if !record.IsDamage(err) {
		return err
	}
	return api.Errorf(api.ErrDamaged, "the sandbox %s is damaged, so nobody can tell what it needs: %w\n"+
		`Nothing was freed. Run "snapfs fsck --repair", or drop the sandbox with "snapfs rm --force -s %[1]s".`, name, err)
}

// Prune lets the next collection free the files of the untagged checkpoints that
// are older than an age, and counts those checkpoints. They stay in the history.
func (c *Collector) Prune(ctx context.Context, olderThanMS int64) (count int, err error) {
	if olderThanMS < 0 {
		return 0, api.Errorf(api.ErrInvalid, "an age cannot be negative")
	}
	if err := c.cfg.Store.Doubt(); err != nil {
		return 0, err
	}
	age := min(time.Duration(olderThanMS), math.MaxInt64/time.Millisecond) * time.Millisecond
	before := time.Now().Add(-age)
	for _, s := range c.cfg.Sandboxes() {
		n, err := prune(ctx, s, before, 0)
		count += n
		if err != nil {
			return count, err
		}
	}
	return count, nil
}

// prune gives up the contents of the checkpoints made before a time, except for the
// last spare of them if a recent one follows.
func prune(ctx context.Context, s Sandbox, before time.Time, spare int) (count int, err error) {
	// A ledger is never pruned, because its files are its history.
	if s.Unreadable() != nil || s.HasLedger() || s.Lock(ctx) != nil {
		return 0, ctx.Err()
	}
	defer s.Unlock()
	rec := s.Record()
	old := rec.State()
	next := *old
	next.PrunedBefore = s.RollbackPoint()
	for c, err := range rec.Trees.History(old.Head) {
		if err != nil && !old.LossAccepted {
			return 0, blame(rec.Name, err)
		}
		if err != nil && count == 0 {
			// The history has a gap, and nothing shows that what precedes it is old.
			return 0, nil
		}
		if err != nil || c.Number < old.PrunedBefore {
			break
		}
		if c.Time.After(before) {
			// All that follows a recent checkpoint stays, even if the clock was set back.
			next.PrunedBefore = min(next.PrunedBefore, c.Number-spare)
			count = 0
		} else if next.IsPruned(c) {
			count++
		}
	}
	if next.PrunedBefore <= old.PrunedBefore {
		return 0, nil
	}
	return count, rec.Update(func(st *record.State) { st.PrunedBefore = next.PrunedBefore })
}
