package history

import (
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitevent"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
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

// ChangedGit reports whether c changed the git directory at the root. Where the
// history is damaged it reports that c did not.
func (h *History) ChangedGit(c *snapshot.Checkpoint) bool {
	before, after, err := h.Span(c)
	if err != nil || before.Content == after.Content {
		return false
	}
	old, oldErr := h.rec.Trees.Lookup(before, ".git")
	now, nowErr := h.rec.Trees.Lookup(after, ".git")
	return oldErr == nil && nowErr == nil && old.Content != now.Content
}
