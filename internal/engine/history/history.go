// Package history answers questions about the checkpoints of one sandbox: which
// one a revision means, what it changed, and what the base becomes after going
// back. It publishes nothing, and never looks at the workspace.
package history

import (
	"strconv"
	"strings"
	"sync"

	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// BaseRev is the revision that names the base.
const BaseRev = "base"

// History reads one sandbox's checkpoints. It is safe for concurrent use.
type History struct {
	rec *record.Handle
	// hasFiles is false if the sandbox's trees are ledgers of changes.
	hasFiles func() bool
	tags     tagIndex
}

// New returns the history of a record. hasFiles reports whether the sandbox's
// trees hold its files, and not a ledger.
func New(rec *record.Handle, hasFiles func() bool) *History {
	return &History{rec: rec, hasFiles: hasFiles, tags: tagIndex{numbers: map[string]int{}}}
}

// Revision is a state of a sandbox that a user can name.
type Revision struct {
	Tree, Base snapshot.Entry
	Conflicts  []snapshot.Conflict
	// Containers is nil for the base, at which each is as it was first found.
	Containers []snapshot.Container
	// Checkpoint is nil for the base and for the present.
	Checkpoint *snapshot.Checkpoint
}

// RevisionOf returns the state that c holds.
func RevisionOf(c *snapshot.Checkpoint) Revision {
	return Revision{Tree: c.Tree, Base: c.Base, Conflicts: c.Conflicts, Containers: c.Containers, Checkpoint: c}
}

// Outline resolves a number, a tag or "base" to a state whose files can be listed.
func (h *History) Outline(rev string) (Revision, error) {
	if rev == BaseRev {
		base := h.rec.Head().Base
		return Revision{Tree: base, Base: base}, nil
	}
	c, err := h.At(rev)
	if err != nil {
		return Revision{}, err
	}
	return RevisionOf(c), nil
}

// Revision is Outline for a state whose files must be readable too.
func (h *History) Revision(rev string) (Revision, error) {
	r, err := h.Outline(rev)
	if err != nil || r.Checkpoint == nil {
		return r, err
	}
	return r, h.requireContents(r.Checkpoint)
}

// At resolves a revision to a checkpoint. For "base" that is the one that last
// moved the base.
func (h *History) At(rev string) (*snapshot.Checkpoint, error) {
	head := h.rec.Head()
	if rev == BaseRev {
		found := head
		for c, err := range h.rec.Trees.History(head) {
			if err != nil || c.Base != head.Base {
				return found, err
			}
			found = c
		}
		return found, nil
	}
	number, err := strconv.Atoi(rev)
	found := err == nil && number <= head.Number
	if !allDigits(rev) {
		if number, found, err = h.findTag(head, rev); err != nil {
			return nil, err
		}
	}
	if !found {
		return nil, api.Errorf(api.ErrNotFound, "the sandbox %s has no revision %s\n"+
			"Give a number from 0 to %d, a tag or \"base\"; \"snapfs log\" lists them.", h.rec.Name, phrase.Quote(rev), head.Number)
	}
	return h.rec.Trees.Ancestor(head, number)
}

func allDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// requireContents fails if c has been pruned.
func (h *History) requireContents(c *snapshot.Checkpoint) error {
	st := h.rec.State()
	if !st.IsPruned(c) {
		return nil
	}
	return api.Errorf(api.ErrLost, "the contents of checkpoint %d were given up by gc --older-than or [history] keep\n"+
		"\"snapfs show %[1]d --name-status\" still lists its changes. Tagged checkpoints, and all from %d on, are whole.",
		c.Number, st.PrunedBefore)
}

// RequireChanges fails if the files on either side of c's changes were pruned.
func (h *History) RequireChanges(c *snapshot.Checkpoint) error {
	if err := h.requireContents(c); err != nil {
		return err
	}
	parent, err := h.rec.Parent(c)
	if err != nil {
		return err
	}
	return h.requireContents(parent)
}

// Describe returns c as the API gives it.
func (h *History) Describe(c *snapshot.Checkpoint) api.Checkpoint {
	out := api.Checkpoint{
		Number: c.Number, ID: c.ID.String(), Kind: string(c.Kind), Time: c.Time,
		Message: c.Message, Tags: append([]string{}, c.Tags...), GivenUp: h.rec.State().IsPruned(c),
	}
	for _, tag := range h.rec.State().LaterTags {
		if tag.Checkpoint.ID == c.ID {
			out.Tags = append(out.Tags, tag.Name)
		}
	}
	containers.Describe(&out, c.Containers)
	if step := c.Step; step != nil {
		out.StepDetails = &api.StepDetails{
			Tool: step.Tool, Command: append([]api.Text{}, step.Command...), Cwd: step.Cwd,
			ExitCode: step.ExitCode, DurationMS: step.Duration.Milliseconds(), Environment: step.Environment,
			Overlaps: step.Overlaps, Incomplete: step.Incomplete,
			ExitUnknown: step.ExitUnknown, Background: step.Background, Outside: step.Outside,
		}
	}
	if turn := c.Turn(); turn != nil {
		out.Turn, out.Agent = turn.Number, turn.Agent
	}
	return out
}

// CheckNewTag fails for a tag that is malformed or taken.
func (h *History) CheckNewTag(tag string) error {
	forbidden := func(r rune) bool { return !names.Allowed(r) && !strings.ContainsRune("/+@", r) }
	ambiguous := tag == "" || tag == BaseRev || allDigits(tag) || tag[0] == '-'
	if ambiguous || len(tag) > names.MaxLength || strings.ContainsFunc(tag, forbidden) {
		return api.Errorf(api.ErrInvalid, "%s cannot be a tag\n"+
			"Use up to %d letters, digits and any of . _ - / + @, but not a number, \"base\" or a dash in front.",
			phrase.Quote(tag), names.MaxLength)
	}
	number, taken, err := h.findTag(h.rec.Head(), tag)
	if taken {
		return api.Errorf(api.ErrExists, "checkpoint %d already has the tag %s\nChoose another; tags never move.", number, tag)
	}
	return err
}

// findTag returns the number of the checkpoint that has a tag. A later tag comes before
// one that a pull has brought since, because tags never move.
func (h *History) findTag(head *snapshot.Checkpoint, name string) (number int, found bool, err error) {
	for _, tag := range h.rec.State().LaterTags {
		if tag.Name != name || tag.Checkpoint.Number > head.Number {
			continue
		}
		c, err := h.rec.Trees.Ancestor(head, tag.Checkpoint.Number)
		if err != nil {
			return 0, false, err
		}
		// A pull may have replaced the tagged checkpoint.
		if c.ID == tag.Checkpoint.ID {
			return c.Number, true, nil
		}
	}
	return h.tags.find(h.rec.Trees, head, name)
}

// ReplacedFrom says that a pull has replaced the checkpoints from number on.
func (h *History) ReplacedFrom(number int) {
	h.tags.mu.Lock()
	defer h.tags.mu.Unlock()
	h.tags.unread = min(h.tags.unread, number)
}

// tagIndex finds checkpoints by tag. It reads each checkpoint once, when a tag
// is first asked for.
type tagIndex struct {
	mu      sync.Mutex
	numbers map[string]int
	unread  int // the first checkpoint that is not in numbers
}

func (x *tagIndex) find(trees *snapshot.Store, head *snapshot.Checkpoint, tag string) (int, bool, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	err := x.read(trees, head)
	// Damage further back need not hide a tag that was found.
	if number, ok := x.numbers[tag]; ok && number <= head.Number {
		return number, true, nil
	}
	return 0, false, err
}

func (x *tagIndex) read(trees *snapshot.Store, head *snapshot.Checkpoint) error {
	for c, err := range trees.History(head) {
		if err != nil {
			return err
		}
		if c.Number < x.unread {
			break
		}
		for _, tag := range c.Tags {
			x.numbers[tag] = c.Number
		}
	}
	x.unread = max(x.unread, head.Number+1)
	return nil
}
