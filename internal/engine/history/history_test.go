package history_test

import (
	"errors"
	"testing"

	"github.com/snapfs-go/snapfs/internal/engine/enginetest"
	"github.com/snapfs-go/snapfs/internal/engine/history"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

type files = treetest.Files

// story builds a history checkpoint by checkpoint.
type story struct {
	*history.History
	t   *testing.T
	rec *record.Handle
}

func newStory(t *testing.T, r record.Record) story {
	rec := enginetest.Record(t, r, "")
	return story{history.New(rec, func() bool { return true }), t, rec}
}

func (s story) tree(f files) snapshot.Entry { return treetest.Build(s.t, s.rec.Trees, f) }

func (s story) add(kind snapshot.Kind, f files, fill func(*snapshot.Checkpoint)) *snapshot.Checkpoint {
	c := record.Next(s.rec.Head(), kind, s.tree(f))
	if kind == snapshot.KindStep {
		c.Step = &snapshot.Step{}
	}
	if fill != nil {
		fill(&c)
	}
	return enginetest.Append(s.t, s.rec, c)
}

func (s story) commit(f files) *snapshot.Checkpoint {
	return s.add(snapshot.KindCommit, f, func(c *snapshot.Checkpoint) {
		c.Source, c.Base = &snapshot.SourceChange{Before: c.Base, After: c.Tree}, c.Tree
	})
}

func TestRevisions(t *testing.T) {
	s := newStory(t, record.Record{})
	s.add(snapshot.KindManual, files{"f": "1"}, func(c *snapshot.Checkpoint) { c.Tags = []string{"v1"} })
	s.commit(files{"f": "1"})
	s.add(snapshot.KindManual, files{"f": "2"}, nil)
	for rev, want := range map[string]int{"0": 0, "3": 3, "v1": 1, "base": 2} {
		if c, err := s.At(rev); err != nil || c.Number != want {
			t.Errorf("%s is %+v, %v; want checkpoint %d", rev, c, err, want)
		}
	}
	for _, rev := range []string{"4", "-1", "+1", "", "v2", "99999999999999999999"} {
		if _, err := s.At(rev); !errors.Is(err, api.ErrNotFound) {
			t.Errorf("%q gave %v", rev, err)
		}
	}
	for tag, want := range map[string]error{"v1": api.ErrExists, "7": api.ErrInvalid, "base": api.ErrInvalid, "a b": api.ErrInvalid, "v/2": nil} {
		if err := s.CheckNewTag(tag); !errors.Is(err, want) {
			t.Errorf("the new tag %q gave %v, want %v", tag, err, want)
		}
	}
}

func TestPrunedCheckpointCanBeListedButNotRead(t *testing.T) {
	s := newStory(t, record.Record{PrunedBefore: 2})
	pruned := s.add(snapshot.KindStep, files{"f": "1"}, nil)
	next := s.add(snapshot.KindStep, files{"f": "2"}, nil)
	if _, err := s.Outline("1"); err != nil || !s.Describe(pruned).GivenUp || s.Summary(t.Context(), pruned).Added != 1 {
		t.Errorf("listing it gave %v, %+v", err, s.Describe(pruned))
	}
	if _, err := s.Revision("1"); !errors.Is(err, api.ErrLost) || !errors.Is(s.RequireChanges(next), api.ErrLost) {
		t.Errorf("reading it gave %v", err)
	}
}

func TestLastStepPassesOverWhatIsEmptyOrUndone(t *testing.T) {
	s := newStory(t, record.Record{})
	s.add(snapshot.KindStep, files{"a": "1"}, nil)
	s.add(snapshot.KindStep, files{"a": "1", "b": "1"}, nil)
	s.add(snapshot.KindStep, files{"a": "1", "b": "1"}, nil)
	s.add(snapshot.KindUndo, files{"a": "1"}, func(c *snapshot.Checkpoint) { c.Undoes = 2 })
	if last, err := s.LastStep(t.Context()); err != nil || last.Number != 1 {
		t.Errorf("the last step is %+v, %v", last, err)
	}
}

func TestStepThatACheckpointCutInTwo(t *testing.T) {
	s := newStory(t, record.Record{})
	from := s.add(snapshot.KindStep, files{"f": "old"}, nil)
	middle := s.add(snapshot.KindManual, files{"f": "half"}, nil)
	step := s.add(snapshot.KindStep, files{"f": "new"}, func(c *snapshot.Checkpoint) { c.Step.Since = middle.Number })
	if err := s.RefuseHalfWritten(t.Context(), from, middle, step); !errors.Is(err, api.ErrConflict) {
		t.Errorf("undoing it gave %v", err)
	}
	if holders, err := s.Holders(t.Context(), []*snapshot.Checkpoint{middle}); holders != "checkpoint 2" || err != nil {
		t.Errorf("its other changes are in %q, %v", holders, err)
	}
}

func TestRestoredBaseLacksACommitThatWasUndone(t *testing.T) {
	s := newStory(t, record.Record{})
	commit := s.commit(files{"f": "work"})
	s.add(snapshot.KindUndo, files{"f": "work"}, func(c *snapshot.Checkpoint) {
		c.Undoes, c.Base, c.Source = commit.Number, commit.Source.Before, &snapshot.SourceChange{Before: c.Base, After: commit.Source.Before}
	})
	update := s.add(snapshot.KindUpdate, files{"f": "work", "b": "user"}, func(c *snapshot.Checkpoint) {
		c.Base, c.BaseMoved = s.tree(files{"b": "user"}), 3
	})
	base, err := s.BaseAfterRestore(t.Context(), update, history.RevisionOf(commit))
	disktest.Must(t, err)
	if got := treetest.Read(t, s.rec.Trees, base); len(got) > 0 {
		t.Errorf("the base has %v, so a commit would not land f again", got)
	}
}

func TestOnlyOtherContentResolvesAConflict(t *testing.T) {
	s := newStory(t, record.Record{})
	left := s.tree(files{"a": "\x00", "b": "\x00"})
	conflicts := []snapshot.Conflict{{Tree: left, Paths: []api.Text{"a", "b"}}}
	present := s.tree(files{"a*": "\x00", "b": "\x01"})
	failure, ok := errors.AsType[*api.Error](s.RefuseUnresolved(t.Context(), conflicts, present, false))
	if !ok || len(failure.Conflicts) != 1 || failure.Conflicts[0].Path != "a" {
		t.Errorf("the refusal is %+v", failure)
	}
	disktest.Must(t, s.RefuseUnresolved(t.Context(), conflicts, present, true))
}
