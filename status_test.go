package snapfs_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/snapfs-go/snapfs"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestStatusHistoryAndExport(t *testing.T) {
	ctx := t.Context()
	testenv.FUSE(t)
	store, source := openStore(t, ""), t.TempDir()
	disktest.Write(t, source, ".gitignore=*.txt\n")
	box := must(store.CreateSandbox(ctx, "res-1", source, "", snapfs.CreateOptions{}))
	for _, name := range []string{"one.go", "notes.txt", "sub/two.go"} {
		must(box.Write(ctx, name, []byte(name)))
		must(box.Checkpoint(ctx, snapfs.CheckpointOptions{}))
	}
	must(box.Write(ctx, "unsaved", nil))
	disktest.Write(t, source, "theirs=")
	status := must(box.Status(ctx))
	expect(t, []int{status.Head, status.Uncommitted, status.Folded}, []int{3, 3, 1})
	expect(t, []bool{status.Mounted, status.Unsaved, status.SourceMoved}, []bool{true, true, true})
	expect(t, must(box.Environment(ctx)).Name, "host")

	numbers := func(opts snapfs.HistoryOptions) (all []int) {
		for _, c := range must(box.History(ctx, opts)) {
			all = append(all, c.Number)
		}
		return all
	}
	expect(t, numbers(snapfs.HistoryOptions{Globs: []string{"*.go"}}), []int{1, 3})
	expect(t, numbers(snapfs.HistoryOptions{Until: "2", Limit: 2}), []int{1, 2})

	t.Chdir(t.TempDir())
	expect(t, errors.Is(box.Export(ctx, "1", ""), snapfs.ErrInvalid), true)
	disktest.Must(t, box.Export(ctx, "1", "out"))
	expect(t, string(must(os.ReadFile("out/one.go"))), "one.go")
	expect(t, os.IsNotExist(failure(os.Stat("out/notes.txt"))), true)
	var archive bytes.Buffer
	disktest.Must(t, box.ExportTar(ctx, "0", &archive))
	expect(t, must(tar.NewReader(&archive).Next()).Name, ".gitignore")
	expect(t, errors.Is(failure(box.SQL(ctx, "SELECT 1", snapfs.SQLOptions{})), snapfs.ErrUnsupported), true)
	expect(t, failure(store.Repair(ctx, true)), nil)
}

func TestSQLIsAStep(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	disktest.Write(t, dir, "db=")
	box := must(openStore(t, "").CreateSandbox(ctx, "db", "sqlite:"+dir+"/db", "", snapfs.CreateOptions{}))
	must(box.SQL(ctx, "CREATE TABLE t (n)", snapfs.SQLOptions{}))
	inserted := must(box.SQL(ctx, "INSERT INTO t VALUES (1), (2)", snapfs.SQLOptions{Message: "fill"}))
	expect(t, inserted.RowsAffected, 2)
	expect(t, must(box.Log(ctx))[inserted.Step].Message, "fill")
	rows := must(box.SQL(ctx, "SELECT n FROM t", snapfs.SQLOptions{}))
	expect(t, fmt.Sprint(rows.Columns, rows.Rows), "[n] [[1] [2]]")
}
