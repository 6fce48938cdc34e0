package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/units"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// An allowance caps the stored bytes that a sandbox needs and that its source
// never had. To stay cheap, sandbox.added counts all that is stored, garbage
// too; the true figure is worked out only when that reaches the cap.

// meter counts the bytes that are added to the store through it. It refuses
// nothing, because what a writer was told is written must be saved;
// sandbox.admit does the refusing, earlier.
type meter struct {
	*cas.Store
	added *atomic.Int64
	// credit is how many bytes it may add even though the disk is full.
	credit *atomic.Int64
}

func (m meter) Put(data []byte) (cas.Hash, error)    { return m.put(data, m.Add) }
func (m meter) PutRaw(data []byte) (cas.Hash, error) { return m.put(data, m.AddRaw) }

func (m meter) put(data []byte, add func([]byte) (cas.Hash, int, error)) (cas.Hash, error) {
	h, n, err := add(data)
	if errors.Is(err, syscall.ENOSPC) && m.credit.Add(-int64(len(data))) >= 0 {
		h, n, err = m.AddUrgently(data)
	}
	m.added.Add(int64(n))
	return h, err
}

// admit says whether the sandbox may hold that many bytes beyond those stored.
// The caller holds no lock.
func (s *sandbox) admit(unsaved int64) error {
	if s.fits(unsaved) {
		return nil
	}
	if err := s.recount(); err != nil {
		s.e.opts.Log.Error(explain("count what the sandbox holds", err).Error(), "sandbox", s.name)
	}
	if s.fits(unsaved) {
		return nil
	}
	return fmt.Errorf("the sandbox %s may add %s to the store: %w", s.name, units.Bytes(s.now().MaxSize), syscall.EDQUOT)
}

// fits is admit by the present count, which may be too high.
func (s *sandbox) fits(unsaved int64) bool {
	limit := s.now().MaxSize
	return limit <= 0 || s.added.Load()+unsaved <= limit
}

// recountLasts is how long a count stands while the sandbox does not change.
// Closing a deleted file frees its blocks, and shows in no state.
const recountLasts = time.Second

// recounts keeps writers that are refused from counting again and again.
type recounts struct {
	mu   sync.Mutex
	of   *state
	when time.Time
}

// recount sets added to the true figure.
func (s *sandbox) recount() error {
	defer s.e.store.Pin()()
	s.counted.mu.Lock()
	defer s.counted.mu.Unlock()
	ctx := s.e.life
	if _, err := s.present(ctx); err != nil {
		return err
	}
	st, before := s.now(), s.added.Load()
	if st == s.counted.of && time.Since(s.counted.when) < recountLasts {
		return nil
	}
	held, err := s.held(ctx, st)
	if err == nil {
		s.added.Add(held - before)
		s.e.upkeep.adjust(min(held-before, 0))
	}
	s.counted.of, s.counted.when = st, time.Now()
	return err
}

func (s *sandbox) held(ctx context.Context, st *state) (bytes int64, err error) {
	var met cas.Marks
	counting := false
	t := s.e.newTracer(ctx, func(h cas.Hash) error {
		if met.Add(h) && counting {
			bytes += s.e.store.SizeOf(h)
		}
		return nil
	})
	t.failed = func(string, error) error { return nil } // what is lost takes no room
	var base snapshot.Entry
	for c, err := range s.trees.History(st.head) {
		if err != nil {
			break
		}
		var free []snapshot.Entry
		if c.Base != base {
			base, free = c.Base, append(free, c.Base)
		}
		if c.Number == 0 {
			free = c.Trees()
		} else if c.Source != nil {
			free = append(free, c.Source.Before, c.Source.After)
		}
		if err := t.tree(free...); err != nil {
			return 0, err
		}
	}
	counting = true
	if err := t.inMemory(s); err != nil {
		return 0, err
	}
	err = t.state(st)
	return bytes, err
}

// writeAdmitted stores what r yields as a file, within the allowance.
func (s *sandbox) writeAdmitted(r io.Reader) (snapshot.Entry, error) {
	// No tree holds these blocks yet, so a recount would overlook them.
	a := &admitted{s: s, r: r}
	defer func() { s.added.Add(a.stored.Load()) }()
	return s.e.trees.Via(meter{s.e.store, &a.stored, &s.credit}).WriteFile(snapshot.Entry{Type: snapshot.TypeFile}, a)
}

type admitted struct {
	s      *sandbox
	r      io.Reader
	stored atomic.Int64
}

func (a *admitted) Read(p []byte) (int, error) {
	n, err := a.r.Read(p)
	if n > 0 {
		if refused := a.s.admit(a.stored.Load() + int64(n)); refused != nil {
			return 0, refused
		}
	}
	return n, err
}

func errNoAllowance() error {
	return api.Errorf(api.ErrUnsupported, "only the strategy %s sees each write, so only it can keep to --max-size", strategy.Snapshot)
}
