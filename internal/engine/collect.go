package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Collect frees what no sandbox needs, beside live ones.
func (e *Engine) Collect(ctx context.Context, req api.CollectRequest) (out api.Collected, err error) {
	const verb = "collect garbage"
	if req.OlderThanMS != nil {
		if out.Pruned, err = e.giveUp(ctx, *req.OlderThanMS); err != nil {
			return out, err
		}
	}
	// Not through call, whose pin the collector would wait for.
	if err := e.admit(); err != nil {
		return out, explain(verb, err)
	}
	defer e.calls.Done()
	ctx, cancel := e.bound(ctx)
	var announcer sync.WaitGroup
	announcer.Go(func() { e.uses.announceWaits(ctx) })
	defer announcer.Wait()
	defer cancel()
	done, err := e.upkeep.takeTurn(ctx)
	if err != nil {
		return out, explain(verb, err)
	}
	defer done()
	e.sweepContainers(ctx)
	out.FreedBytes, err = e.collect(ctx, e.store.Collect, 0)
	out.StoreBytes = e.store.Size()
	return out, explain(verb, err)
}

func (e *Engine) giveUp(ctx context.Context, olderThanMS int64) (int, error) {
	return call(ctx, e, "give up old checkpoints", func(ctx context.Context) (count int, err error) {
		if olderThanMS < 0 {
			return 0, api.Errorf(api.ErrInvalid, "an age cannot be negative")
		}
		if err := e.store.Doubt(); err != nil {
			return 0, err
		}
		before := time.Now().Add(-min(time.Duration(olderThanMS), math.MaxInt64/time.Millisecond) * time.Millisecond)
		for _, s := range e.all() {
			n, err := s.giveUp(ctx, before)
			if count += n; err != nil {
				return count, err
			}
		}
		return count, nil
	})
}

// errCacheDropped ends a collection that is to be begun again.
var errCacheDropped = errors.New("a damaged cache was dropped")

// collect runs one of the store's collectors. It spares the import caches that
// are younger than keepCaches, even if no sandbox uses them.
func (e *Engine) collect(ctx context.Context, run func(context.Context, cas.Roots) (cas.Collected, error), keepCaches time.Duration) (int64, error) {
	// This makes garbage of what was just deleted. A view's own timer reports a failure.
	_ = e.saveViews(ctx)
	if err := e.dropUnusedImports(keepCaches); err != nil {
		return 0, err
	}
	for {
		m := &marker{e: e, ctx: ctx}
		freed, err := run(ctx, cas.Roots{Live: m.live, Ref: m.ref})
		if err == nil {
			err = e.noteCollected()
		}
		if !errors.Is(err, errCacheDropped) {
			return freed.Bytes, err
		}
	}
}

// dropUnusedImports forgets the import caches of directories that no sandbox
// has to do with.
func (e *Engine) dropUnusedImports(keep time.Duration) error {
	refs := e.store.Refs(importRefs)
	for _, s := range e.all() {
		delete(refs, importRef(cacheName(s.source(), s.now().Exclude)))
		delete(refs, importRef(cacheName(s.path(), s.now().Exclude)))
	}
	for ref, h := range refs {
		var last lastImport
		if keep > 0 && e.getRecord(h, &last) == nil && time.Since(last.Started) < keep {
			continue
		}
		if err := e.dropImport(ref); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) dropImport(ref string) error {
	e.vouched.Delete(ref)
	return e.store.DeleteRef(ref)
}

// marker marks all that is reachable, for one collection. What it cannot read
// stops the collection, since nobody knows what that refers to.
type marker struct {
	e   *Engine
	ctx context.Context
	*tracer
}

func (m *marker) live(marks *cas.Marks) error {
	m.tracer = m.e.newTracer(m.ctx, func(h cas.Hash) error {
		marks.Add(h)
		return nil
	})
	for _, s := range m.e.all() {
		err := s.unreadable
		if err == nil {
			m.forgive(s.now().Maimed)
			if err = m.inMemory(s); err == nil {
				err = m.state(s.now())
			}
		}
		if err != nil {
			return s.blame(err)
		}
	}
	m.forgive(true) // a reader could not get past a loss either
	return m.tree(m.e.uses.trees()...)
}

// forgive says whether the trace goes on past an object that the store lacks.
// One that is there but cannot be read may be readable tomorrow.
func (m *marker) forgive(losses bool) {
	m.failed = func(path string, err error) error {
		if losses && errors.Is(err, cas.ErrNotFound) {
			return nil
		}
		return atPath(path, err)
	}
}

func (m *marker) ref(marks *cas.Marks, name string, h cas.Hash) error {
	marks.Add(h)
	switch {
	case name == upkeepRef || strings.HasPrefix(name, spareRefs):
		return nil
	case strings.HasPrefix(name, importRefs):
		return m.importCache(name, h)
	case !strings.HasPrefix(name, sandboxRefs):
		return fmt.Errorf("this version does not know what the ref %s needs", phrase.Quote(name))
	}
	st, err := m.e.loadState(h)
	if err == nil {
		m.forgive(st.Maimed)
		err = m.state(&st)
	}
	return blame(strings.TrimPrefix(name, sandboxRefs), err)
}

func (m *marker) importCache(name string, h cas.Hash) error {
	var last lastImport
	err := m.e.getRecord(h, &last)
	if err == nil {
		m.forgive(false)
		err = m.tree(last.Root)
	}
	if !isDamage(err) {
		return err
	}
	// An import may be using it, so it takes a new collection to free it.
	if err := m.e.dropImport(name); err != nil {
		return err
	}
	return errCacheDropped
}

func (s *sandbox) blame(err error) error { return blame(s.name, err) }

// blame names the sandbox whose damage stops a collection.
func blame(name string, err error) error {
	if !isDamage(err) {
		return err
	}
	return api.Errorf(api.ErrDamaged, "the sandbox %s is damaged, so nobody can tell what it needs: %w\n"+
		"Nothing was freed. Run \"snapfs fsck --repair\", or drop the sandbox with \"snapfs rm --force -s %[1]s\".", name, err)
}
