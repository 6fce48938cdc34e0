package gc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// expiryRest is how long Run leaves [history] keep alone after an attempt that
// failed or gave up nothing.
const expiryRest = time.Hour

// An expiring sandbox has a limit on how long its checkpoints keep their contents.
type expiring struct {
	Sandbox
	keep time.Duration
}

// expiring lists the sandboxes whose settings have [history] keep. The files are
// read anew, so that removing the key takes effect at once. A sandbox whose
// settings cannot be read is left out, and the error says so.
func (c *Collector) expiring() (list []expiring, err error) {
	keeps := map[string]time.Duration{}
	for _, s := range c.cfg.Sandboxes() {
		if s.Unreadable() != nil || s.HasLedger() {
			continue
		}
		file := cmp.Or(string(s.Record().State().Settings), c.cfg.Settings)
		if _, known := keeps[file]; !known {
			user, loadErr := c.loadSettings(file)
			if loadErr != nil {
				err = errors.Join(err, fmt.Errorf("any [history] keep in these settings was not applied: %w", loadErr))
			}
			keeps[file] = user.Keep
		}
		if keeps[file] > 0 {
			list = append(list, expiring{s, keeps[file]})
		}
	}
	return list, err
}

// loadSettings stays out of the store's own mounts, where a tool could also have written the file.
func (c *Collector) loadSettings(file string) (settings.User, error) {
	if file != "" && c.cfg.Resolve != nil {
		if _, err := c.cfg.Resolve(file); err != nil {
			return settings.User{}, fmt.Errorf("%s: %w", phrase.Quote(file), err)
		}
	}
	return settings.LoadUser(file)
}

// Expire does as Prune, with the age that each sandbox's settings give, but spares the
// checkpoint before the recent ones. The caller holds a pin.
func (c *Collector) Expire(ctx context.Context) (count int, err error) {
	list, err := c.expiring()
	if err != nil {
		// Faulty settings must not keep a user from making room.
		notify.Notef(ctx, "warning: %v", err)
	}
	return c.expire(ctx, list)
}

func (c *Collector) expire(ctx context.Context, list []expiring) (count int, err error) {
	for _, s := range list {
		if err := c.cfg.Store.Doubt(); err != nil {
			return count, err
		}
		// Showing or undoing a recent checkpoint takes the one before it, however old.
		n, err := prune(ctx, s, time.Now().Add(-s.keep), 1)
		count += n
		if err != nil {
			return count, err
		}
	}
	return count, nil
}

// isOverdue reports whether the oldest checkpoint that may be given up has outlived
// its time by a tenth, counted from when the next was made. That margin lets many
// checkpoints share one collection.
func (s expiring) isOverdue() bool {
	st := s.Record().State()
	if st.PrunedBefore >= s.RollbackPoint() {
		return false
	}
	next, err := s.Record().Trees.Ancestor(st.Head, st.PrunedBefore+1)
	return err == nil && time.Since(next.Time)-s.keep > s.keep/10
}

// overdue lists the sandboxes that Run is to expire now. Only Run calls it.
func (c *Collector) overdue() (due []expiring) {
	if time.Now().Before(c.restUntil) {
		return nil
	}
	defer c.cfg.Store.Pin()()
	list, err := c.expiring()
	if text := fmt.Sprint(err); text != c.settingsProblem {
		c.settingsProblem = text
		if err != nil {
			c.cfg.Log.Error(text)
		}
	}
	for _, s := range list {
		if s.isOverdue() {
			due = append(due, s)
		}
	}
	return due
}

// expireInBackground reports whether it gave up any contents. The caller has the turn.
func (c *Collector) expireInBackground(ctx context.Context, due []expiring) bool {
	defer c.cfg.Store.Pin()()
	before := prunedInAll(due)
	count, err := c.expire(ctx, due)
	if count > 0 {
		c.cfg.Log.Info("gave up the contents of checkpoints, as [history] keep asks", "checkpoints", count)
	}
	if ctx.Err() != nil {
		return count > 0
	}
	if err != nil {
		c.cfg.Log.Error(c.cfg.Explain("give up old checkpoints", err).Error())
	}
	if len(due) > 0 && prunedInAll(due) == before {
		c.restUntil = time.Now().Add(expiryRest)
	}
	return count > 0
}

func prunedInAll(list []expiring) (sum int) {
	for _, s := range list {
		sum += s.Record().State().PrunedBefore
	}
	return sum
}
