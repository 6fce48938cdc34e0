package history

import (
	"cmp"
	"context"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitevent"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// gitEvents says what happened in the git directory of a fold. It returns nothing
// if that cannot be read, as after "gc --older-than"; the fold's counts then stand alone.
func (h *History) gitEvents(before, after snapshot.Entry, fold string, effort gitevent.Effort) []api.GitEvent {
	path := strings.TrimSuffix(fold, "/")
	old, oldErr := h.rec.Trees.Find(before, path)
	now, nowErr := h.rec.Trees.Find(after, path)
	if oldErr != nil || nowErr != nil {
		return nil
	}
	events, err := gitevent.Describe(h.rec.Trees, old, now, effort)
	if err != nil {
		return nil
	}
	return events
}

// ChangedGit reports whether c changed the git directory at the root. If it cannot
// tell, it says so in a note and reports that c did not.
func (h *History) ChangedGit(ctx context.Context, c *snapshot.Checkpoint) bool {
	before, after, spanErr := h.Span(c)
	if spanErr == nil && before.Content == after.Content {
		return false
	}
	old, oldErr := h.rec.Trees.Lookup(before, ".git")
	now, nowErr := h.rec.Trees.Lookup(after, ".git")
	if err := cmp.Or(spanErr, oldErr, nowErr); err != nil {
		notify.Notef(ctx, "cannot tell whether checkpoint %d changed git's state: %v", c.Number, err)
		return false
	}
	return old.Content != now.Content
}
