package snapfs_test

import (
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func TestEventsFollowASandboxFromItsMakingToItsRemoval(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	store := must(snapfs.Open(dir, snapfs.Options{}))
	defer store.Close()
	next, stop := iter.Pull2(store.Events(ctx, ""))
	defer stop()
	var cursor string
	heard := func(count int) (lines []string) {
		for range count {
			event, err, _ := next()
			disktest.Must(t, err)
			lines, cursor = append(lines, fmt.Sprint(event.Kind, " ", event.Sandbox, " ", event.Checkpoint)), event.Cursor
		}
		return lines
	}
	expect(t, heard(1), []string{"reset  0"})

	box := must(store.CreateSandbox(ctx, "", t.TempDir(), "filesystem_copy", snapfs.CreateOptions{Name: "box"}))
	must(box.Write(ctx, "f", []byte("one\n")))
	must(box.Checkpoint(ctx, snapfs.CheckpointOptions{}))
	must(box.Checkpoint(ctx, snapfs.CheckpointOptions{}))
	must(box.Tag(ctx, "good", "1"))
	comment := must(box.Comment(ctx, "f", "why?", snapfs.CommentOptions{Line: 1}))
	expect(t, must(box.Comments(ctx))[0].Quote, []string{"one"})
	disktest.Must(t, box.Withdraw(ctx, comment.ID))
	must(box.Marks(ctx, snapfs.MarksOptions{}))
	must(box.Marks(ctx, snapfs.MarksOptions{Reviewed: new(2)}))
	expect(t, must(box.Attempts(ctx))[0].LinesAdded, 1)
	disktest.Must(t, box.Remove(ctx, snapfs.RemoveOptions{Force: true}))
	expect(t, heard(9), []string{
		"created box 0", "files box 1", "checkpoint box 1", "checkpoint box 2", "tag box 1",
		"comments box 2", "comments box 2", "marks box 2", "removed box 2",
	})

	disktest.Must(t, store.Close())
	_, err, _ := next()
	expect(t, errors.Is(err, snapfs.ErrClosed), true)
	again := must(snapfs.Open(dir, snapfs.Options{}))
	defer again.Close()
	for event, err := range again.Events(ctx, cursor) {
		expect(t, must(event, err).Kind, snapfs.EventReset)
		break
	}
}

func TestMarksAreBoundedAndLast(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	store := must(snapfs.Open(dir, snapfs.Options{}))
	defer store.Close()
	box := must(store.CreateSandbox(ctx, "", t.TempDir(), "filesystem_copy", snapfs.CreateOptions{Name: "box"}))
	expect(t, must(box.Marks(ctx, snapfs.MarksOptions{})), snapfs.Marks{Viewed: map[string]string{}})
	must(box.Marks(ctx, snapfs.MarksOptions{Viewed: map[string]string{"a": "1", "b": "2"}, Reviewed: new(0)}))
	must(box.Marks(ctx, snapfs.MarksOptions{Viewed: map[string]string{"a": "", "c": "3"}}))

	tooMany := map[string]string{}
	for i := range 9999 {
		tooMany[strconv.Itoa(i)] = "x"
	}
	for kind, opts := range map[error]snapfs.MarksOptions{
		snapfs.ErrNoSpace:  {Viewed: tooMany},
		snapfs.ErrInvalid:  {Viewed: map[string]string{"b": "", "d": strings.Repeat("x", 129)}},
		snapfs.ErrNotFound: {Clear: true, Reviewed: new(1)},
	} {
		expect(t, errors.Is(failure(box.Marks(ctx, opts)), kind), true)
	}

	disktest.Must(t, store.Close())
	again := must(snapfs.Open(dir, snapfs.Options{}))
	defer again.Close()
	box = must(again.Sandbox(ctx, "box"))
	expect(t, must(box.Marks(ctx, snapfs.MarksOptions{})), snapfs.Marks{Viewed: map[string]string{"b": "2", "c": "3"}, Reviewed: new(0)})
	expect(t, len(must(box.Marks(ctx, snapfs.MarksOptions{Clear: true, Viewed: tooMany})).Viewed), len(tooMany))
}
