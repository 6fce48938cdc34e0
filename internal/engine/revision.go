package engine

import (
	"context"
	"strconv"
	"strings"
	"sync"

	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

const baseRev = "base"

// revision is a state of a sandbox that a user can name.
type revision struct {
	tree, base snapshot.Entry
	conflicts  []snapshot.Conflict
	// checkpoint is nil for the base and for the present.
	checkpoint *snapshot.Checkpoint
}

func revisionOf(c *snapshot.Checkpoint) revision {
	return revision{c.Tree, c.Base, c.Conflicts, c}
}

// revision resolves a number, a tag or "base" to a state whose files can be read.
func (s *sandbox) revision(rev string) (revision, error) {
	if rev == baseRev {
		base := s.head().Base
		return revision{tree: base, base: base}, nil
	}
	c, err := s.checkpointAt(rev)
	if err != nil {
		return revision{}, err
	}
	return revisionOf(c), s.requireContents(c)
}

// outline is revisionOrPresent for a caller that only lists files.
func (s *sandbox) outline(ctx context.Context, rev string) (revision, error) {
	if rev == "" || rev == baseRev {
		return s.revisionOrPresent(ctx, rev)
	}
	c, err := s.checkpointAt(rev)
	if err != nil {
		return revision{}, err
	}
	return revisionOf(c), nil
}

// revisionOrPresent is revision, with "" for the present state.
func (s *sandbox) revisionOrPresent(ctx context.Context, rev string) (revision, error) {
	if rev != "" {
		return s.revision(rev)
	}
	tree, err := s.present(ctx)
	head := s.head()
	return revision{tree: tree, base: head.Base, conflicts: head.Conflicts}, err
}

// checkpointAt resolves a revision to a checkpoint. For "base" that is the one
// that last moved the base.
func (s *sandbox) checkpointAt(rev string) (*snapshot.Checkpoint, error) {
	head := s.head()
	if rev == baseRev {
		found := head
		for c, err := range s.trees.History(head) {
			if err != nil || c.Base != head.Base {
				return found, err
			}
			found = c
		}
		return found, nil
	}
	number, err := strconv.Atoi(rev)
	found := err == nil && allDigits(rev) && number <= head.Number
	if !allDigits(rev) {
		if number, found, err = s.tags.find(s.trees, head, rev); err != nil {
			return nil, err
		}
	}
	if !found {
		return nil, api.Errorf(api.ErrNotFound, "the sandbox %s has no revision %s\nGive a number from 0 to %d, a tag or \"base\"; \"snapfs log\" lists them.",
			s.name, phrase.Quote(rev), head.Number)
	}
	return s.trees.Ancestor(head, number)
}

func allDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// parentOf returns the checkpoint before c. The first is its own parent, and
// so has no changes.
func (s *sandbox) parentOf(c *snapshot.Checkpoint) (*snapshot.Checkpoint, error) {
	return s.trees.Ancestor(c, max(c.Number-1, 0))
}

// tagIndex finds checkpoints by tag. History only grows, so it reads each
// checkpoint once, when a tag is first asked for.
type tagIndex struct {
	mu      sync.Mutex
	numbers map[string]int
	unread  int // the first checkpoint that is not in numbers
}

func (x *tagIndex) find(trees *snapshot.Store, head *snapshot.Checkpoint, tag string) (int, bool, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.numbers == nil {
		x.numbers = map[string]int{}
	}
	for c, err := range trees.History(head) {
		if err != nil {
			// Damage further back need not hide a tag that was found.
			if number, ok := x.numbers[tag]; ok && number <= head.Number {
				return number, true, nil
			}
			return 0, false, err
		}
		if c.Number < x.unread {
			break
		}
		for _, t := range c.Tags {
			x.numbers[t] = c.Number
		}
	}
	x.unread = max(x.unread, head.Number+1)
	number, ok := x.numbers[tag]
	return number, ok && number <= head.Number, nil
}

func (s *sandbox) checkNewTag(tag string) error {
	if tag == "" || tag == baseRev || allDigits(tag) || tag[0] == '-' || len(tag) > names.MaxLength ||
		strings.ContainsFunc(tag, func(r rune) bool { return !names.Allowed(r) && !strings.ContainsRune("/+@", r) }) {
		return api.Errorf(api.ErrInvalid,
			"%s cannot be a tag\nUse up to %d letters, digits and any of . _ - / + @, but not a number, \"base\" or a dash in front.",
			phrase.Quote(tag), names.MaxLength)
	}
	number, taken, err := s.tags.find(s.trees, s.head(), tag)
	if taken {
		return api.Errorf(api.ErrExists, "checkpoint %d already has the tag %s\nChoose another; tags never move.", number, tag)
	}
	return err
}

// filesAt is revisionOrPresent for a call that reads the tree as files.
func (s *sandbox) filesAt(ctx context.Context, rev string) (revision, error) {
	if s.hasLedger() {
		return revision{}, s.ownsState("files")
	}
	if rev == "" {
		if err := s.fetchResultsToRead(ctx); err != nil {
			return revision{}, err
		}
	}
	return s.revisionOrPresent(ctx, rev)
}
