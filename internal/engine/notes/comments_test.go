package notes

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func newBook(t *testing.T) *Book {
	store := castest.Open(t)
	return New(record.New(t.TempDir(), store, snapshot.NewStore(store), "box", record.State{Head: &snapshot.Checkpoint{}}))
}

func inTime() bool { return false }

func TestEveryCommentIsDeliveredOnceAndWhole(t *testing.T) {
	b := newBook(t)
	quote, err := Quote([]byte(strings.Repeat(strings.Repeat("é", 500)+"\n", 100)), 1, 100)
	disktest.Must(t, err)
	var texts []string
	for i, size := range []int{api.MaxCommentBytes, 10, 900, api.MaxCommentBytes, 2000, 10, 10} {
		texts = append(texts, strings.Repeat(string(rune('A'+i)), size))
		_, err := b.AddComment(api.Comment{Path: "f", Line: 1, EndLine: 100, Quote: quote, Text: texts[i]})
		disktest.Must(t, err)
	}
	heard := ""
	for left := len(texts); left > 0; {
		notice, delivered, err := b.Deliver("an undo", inTime)
		disktest.Must(t, err)
		left -= delivered
		if delivered == 0 || len(notice) > 9500 || !strings.HasPrefix(notice, "an undo\n") || strings.Contains(notice, "did not fit") != (left > 0) {
			t.Fatalf("%d delivered and %d left, in %d bytes:\n%s", delivered, left, len(notice), notice)
		}
		heard += notice + "\n"
	}
	for _, text := range texts {
		if n := strings.Count(heard, " "+text+"\n"); n != 1 {
			t.Errorf("the comment %.5s was heard %d times", text, n)
		}
	}
}

func TestCommentsStayOpenForAnAgentThatStoppedWaiting(t *testing.T) {
	for lateFrom := 1; lateFrom <= 2; lateFrom++ {
		b := newBook(t)
		_, err := b.AddComment(api.Comment{Path: "f", Text: "why?"})
		disktest.Must(t, err)
		asked := 0
		notice, _, err := b.Deliver("", func() bool { asked++; return asked >= lateFrom })
		disktest.Must(t, err)
		if open, err := b.Comments(); len(open) != 1 || notice != "" {
			t.Errorf("late from look %d: the notice is %q, and open are %v (%v)", lateFrom, notice, open, err)
		}
	}
}

func TestADamagedFileIsNamedAndLeftAlone(t *testing.T) {
	b := newBook(t)
	_, err := b.AddComment(api.Comment{Path: "f", Text: "one"})
	disktest.Must(t, err)
	disktest.Must(t, os.WriteFile(b.path(commentsFile), []byte(`{"open": [`), 0o600))
	_, err = b.AddComment(api.Comment{Path: "f", Text: "two"})
	if !errors.Is(err, api.ErrDamaged) || !strings.Contains(err.Error(), b.path(commentsFile)) {
		t.Errorf("got %v", err)
	}
	if notice, _, err := b.Deliver("an undo", inTime); notice != "an undo" || !errors.Is(err, api.ErrDamaged) {
		t.Errorf("got %q and %v", notice, err)
	}
}
