// Package gc knows which of a store's objects the sandboxes need. It frees the
// others, finds and repairs the loss of needed ones, and counts them for quotas.
package gc

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Sandbox is what this package needs of a sandbox.
type Sandbox interface {
	Record() *record.Handle
	// Unreadable says why the record could not be loaded. It then has no head.
	Unreadable() error
	// HasLedger reports whether the sandbox's tree is a log of changes to a resource.
	HasLedger() bool
	// Lock keeps out the calls that change the sandbox. It fails once that is removed.
	Lock(context.Context) error
	Unlock()
	// Save stores the working tree, without syncing. It may be called while a write
	// to the mount is being served, so it must not wait for the kernel.
	Save(context.Context) (snapshot.Entry, error)
	// Unsaved says whether snapfs serves the sandbox's mount, and how much that holds in memory.
	Unsaved() (bytes int64, mounted bool)
	// Live names what the sandbox uses and its record does not name.
	Live(tree func(snapshot.Entry), block func(cas.Hash)) error
	// OwnDir is the real directory, other than the source, that holds its files, or "".
	OwnDir() string
	// RollbackPoint is the number of the oldest checkpoint to which an open step
	// may be rolled back, or else that of the head.
	RollbackPoint() int
	// Reload replaces an unreadable sandbox by what its record now describes.
	Reload(context.Context) Sandbox
	// Revive mounts the sandbox again and completes its landing, as after a crash.
	Revive(context.Context)
}

// Config is what a collector works on.
type Config struct {
	Store *cas.Store
	Trees *snapshot.Store
	Dirs  *realdir.Dirs
	// Sandboxes lists the store's sandboxes by name.
	Sandboxes func() []Sandbox
	// Settings is the file of settings for the sandboxes whose records name none, or "".
	Settings string
	// Resolve follows the symlinks of a path, and fails if it leads into a mount of this store.
	Resolve func(path string) (string, error)
	// Sweep removes the containers and images that no sandbox needs.
	Sweep func(context.Context)
	// Log hears of the failures that no caller waits for, as Explain words them.
	Log     *slog.Logger
	Explain func(verb string, err error) error
}

// Collector looks after one store. It is safe for concurrent use.
type Collector struct {
	cfg  Config
	pins pins
	// settled is how many of the store's bytes are thought not to be garbage.
	settled atomic.Int64
	// turn is held, by sending, through each collection.
	turn chan struct{}
	// restUntil and settingsProblem belong to Run. They keep it from repeating a
	// vain attempt to give up checkpoints, and from logging one error again and again.
	restUntil       time.Time
	settingsProblem string
	// lastSize is the store's size at Run's last poll, and burstPolls counts the polls that it has waited.
	lastSize   int64
	burstPolls int

	// mu guards the fields below.
	mu sync.Mutex
	// requested counts the collections that users asked for, waiting or running.
	requested int
	// interrupt ends the background collection. It is nil unless one runs.
	interrupt func()
}

const (
	// settledRef names a [settledRecord].
	settledRef = "upkeep"
	// pollInterval is how often Run looks at the store's size.
	pollInterval = 5 * time.Second
	// A collection is due when the store has grown by half since the last, and by
	// at least minGrowth. On a disk that would not hold as much again,
	// minGrowthWhenFull is enough.
	minGrowth         = 128 << 20
	minGrowthWhenFull = 4 << 20
	// While the store grows by burstGrowth between two polls, a collection waits, for
	// at most maxBurstPolls.
	burstGrowth   = 32 << 20
	maxBurstPolls = 12
	// cacheLifetime is how long a background collection keeps the import cache of
	// a directory that has no sandbox, so that making the next one is quick.
	cacheLifetime = 7 * 24 * time.Hour
)

// settledRecord tells the store's next owner when a collection will be due.
type settledRecord struct {
	Settled int64 `json:"settled"`
}

// New returns the collector of a store.
func New(cfg Config) *Collector {
	c := &Collector{cfg: cfg, turn: make(chan struct{}, 1), pins: pins{all: map[*Pin]struct{}{}}}
	c.lastSize = cfg.Store.Size()
	var last settledRecord
	if h, ok := cfg.Store.Ref(settledRef); ok && record.GetJSON(cfg.Store, h, &last) == nil {
		c.settled.Store(last.Settled)
	}
	return c
}

// Run collects garbage in the background whenever that is due, until ctx ends.
func (c *Collector) Run(ctx context.Context) {
	every(ctx, pollInterval, func() { c.collectIfDue(ctx) })
}

func every(ctx context.Context, interval time.Duration, do func()) {
	ticks := time.Tick(interval)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			do()
		}
	}
}

func isDue(size, settled, free int64) bool {
	grown := size - settled
	return grown >= max(minGrowth, settled/2) || grown >= max(minGrowthWhenFull, free)
}

func (c *Collector) collectIfDue(ctx context.Context) {
	store := c.cfg.Store
	free, err := store.Free()
	grown := err == nil && isDue(store.Size(), c.settled.Load(), free)
	if c.waitsForBurst(store.Size(), free) {
		return
	}
	overdue := c.overdue()
	if !grown && len(overdue) == 0 {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if !c.beginBackground(cancel) {
		return
	}
	defer c.endBackground()
	if gaveUp := c.expireInBackground(ctx, overdue); !gaveUp && !grown {
		return
	}
	freed, err := c.collect(ctx, store.Tidy, cacheLifetime)
	if err == nil {
		c.cfg.Log.Info("collected garbage", "freed", freed, "size", store.Size())
	} else if ctx.Err() == nil {
		c.cfg.Log.Error(c.cfg.Explain("collect garbage", err).Error())
		// The next attempt waits until the store has grown again.
		c.settled.Store(store.Size())
	}
}

// waitsForBurst reports whether the store is growing so fast that a collection would
// slow a writer down. It does not wait for long, nor on a disk that may fill up.
func (c *Collector) waitsForBurst(size, free int64) bool {
	growth := size - c.lastSize
	c.lastSize = size
	if growth < burstGrowth || free < growth*maxBurstPolls || c.burstPolls >= maxBurstPolls {
		c.burstPolls = 0
		return false
	}
	c.burstPolls++
	return true
}

// beginBackground takes the turn, unless a user has asked for a collection.
func (c *Collector) beginBackground(interrupt func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.requested > 0 {
		return false
	}
	c.turn <- struct{}{}
	c.interrupt = interrupt
	return true
}

func (c *Collector) endBackground() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interrupt = nil
	<-c.turn
}

// Busy reports whether a background collection is running.
func (c *Collector) Busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.interrupt != nil
}

// addRequests counts users' collections in or out. They interrupt a background one.
func (c *Collector) addRequests(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requested += n
	if c.interrupt != nil {
		c.interrupt()
	}
}

// NoteImported says that a first import stored that many bytes, which are not garbage.
func (c *Collector) NoteImported(bytes int64) error {
	c.addSettled(bytes)
	if bytes < minGrowthWhenFull {
		return nil
	}
	return c.saveSettled()
}

// NoteRemoved says that what a sandbox stored is now garbage.
func (c *Collector) NoteRemoved(rec *record.Handle) {
	if !rec.InPlace() {
		// The sync that ends the removal reports whatever would make this fail.
		_ = c.cfg.Dirs.DropCache(realdir.CacheRef(rec.Path(), rec.State().Filter))
	}
	c.addSettled(-rec.Added.Load())
}

func (c *Collector) addSettled(bytes int64) {
	if c.settled.Add(bytes) < 0 {
		c.settled.Store(0)
	}
}

// saveSettled does not sync. If the figure is lost, the next collection only comes early.
func (c *Collector) saveSettled() error {
	return record.PutJSON(c.cfg.Store, settledRef, settledRecord{c.settled.Load()})
}

// IsFull reports whether err says that a disk is full or a quota used up.
func IsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// SaveMounts saves what the mounts hold in memory, without syncing. Of several
// failures, it prefers to report a lack of room.
func (c *Collector) SaveMounts(ctx context.Context) (failure error) {
	defer c.cfg.Store.Pin()()
	for _, s := range c.cfg.Sandboxes() {
		unsaved, mounted := s.Unsaved()
		if !mounted {
			continue
		}
		// On a full disk, the store's reserve goes only to a mount that it can save whole.
		if reserve := c.cfg.Store.Urgent(); unsaved <= reserve {
			s.Record().Credit.Store(reserve)
		}
		if _, err := s.Save(ctx); err != nil && !IsFull(failure) {
			failure = err
		}
		s.Record().Credit.Store(0)
	}
	return failure
}
