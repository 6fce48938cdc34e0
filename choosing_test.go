package snapfs_test

import (
	"errors"
	"os"
	"testing"

	"github.com/snapfs-go/snapfs"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestHunksAndTaking(t *testing.T) {
	testenv.FUSE(t)
	ctx, source := t.Context(), t.TempDir()
	disktest.Write(t, source, "f=1\n2\n3\n")
	store := must(snapfs.Open(t.TempDir(), snapfs.Options{}))
	defer store.Close()
	box := must(store.CreateSandbox(ctx, "res-1", source, "snapshot", snapfs.CreateOptions{Name: "box"}))
	other := must(store.CreateSandbox(ctx, "res-2", source, "snapshot", snapfs.CreateOptions{Name: "other"}))
	disktest.Write(t, other.Path(), "f=one\n2\nthree\n", "g.go=new\n")

	expect(t, len(must(box.Diff(ctx, snapfs.DiffOptions{Against: "other", Globs: []string{"*.go"}})).Changes), 1)
	expect(t, errors.Is(failure(box.Take(ctx, "other", snapfs.TakeOptions{Paths: []string{}})), snapfs.ErrInvalid), true)
	expect(t, must(box.Take(ctx, "other", snapfs.TakeOptions{Paths: []string{"f"}})).Checkpoint.Step.Tool, "take")

	parts := must(box.Hunks(ctx, snapfs.DiffOptions{Context: new(0)}))[0].Parts
	expect(t, parts[1].Patch, "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -3 +3 @@\n-3\n+three\n")
	expect(t, errors.Is(failure(box.Commit(ctx, snapfs.CommitOptions{Hunks: []string{}})), snapfs.ErrInvalid), true)
	expect(t, errors.Is(failure(box.Restore(ctx, snapfs.Base, snapfs.RestoreOptions{Hunks: []string{}})), snapfs.ErrInvalid), true)
	expect(t, errors.Is(failure(box.Restore(ctx, "0", snapfs.RestoreOptions{Hunks: []string{parts[1].ID}})), snapfs.ErrInvalid), true)
	must(box.Restore(ctx, snapfs.Base, snapfs.RestoreOptions{Hunks: []string{parts[1].ID}}))
	must(box.Commit(ctx, snapfs.CommitOptions{Hunks: []string{parts[0].ID}}))
	expect(t, string(must(os.ReadFile(source+"/f"))), "one\n2\n3\n")
	expect(t, len(must(box.Hunks(ctx, snapfs.DiffOptions{}))), 0)
}
