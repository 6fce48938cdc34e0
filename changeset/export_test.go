package changeset_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/snapshot"
)

func TestEveryWayOutGivesTheTree(t *testing.T) {
	tar, ctx := testenv.Program(t, "tar", "tar"), t.Context()
	trees, source := snapshot.NewStore(castest.Open(t)), disktest.TempDir(t)
	disktest.Write(t, source, "d/f="+strings.Repeat("x", 2*snapshot.BlockSize+1), "d/f@k:\xff\x00v", "d/f@50%:", "g<-d/f",
		"l->"+strings.Repeat("\xfe", 200), "pipe|", "empty=", "d:555")
	for _, name := range disktest.OddNames() {
		disktest.Write(t, source, "odd/"+name+"/"+name+"=1")
	}
	treeOf := func(dir string) snapshot.Entry {
		got, err := trees.Import(ctx, dir, snapshot.ImportOptions{})
		disktest.Must(t, err)
		return got.Root
	}
	root := treeOf(source)
	applyWith := func(apply func(context.Context, *snapshot.Store, changeset.Plan) (changeset.Applied, error)) func(string) error {
		return func(dir string) error {
			_, err := apply(ctx, trees, changeset.Plan{ID: "x", Dir: dir, From: treeOf(dir), To: root, Exact: true})
			return err
		}
	}
	for name, write := range map[string]func(dir string) error{
		"export": func(dir string) error { return changeset.Export(ctx, trees, root, dir, changeset.ExportOptions{}) },
		"apply":  applyWith(changeset.Apply),
		"resume": applyWith(changeset.Resume),
		"tar": func(dir string) error {
			var archive bytes.Buffer
			disktest.Must(t, changeset.WriteTar(ctx, trees, root, &archive))
			cmd := exec.CommandContext(ctx, tar, "--xattrs", "-xpf", "-", "-C", dir)
			cmd.Stdin = &archive
			return errors.Join(cmd.Run(), os.Chtimes(dir, root.Mtime.Std(), root.Mtime.Std()))
		},
	} {
		const detail = disktest.Times | disktest.Links
		dir := disktest.TempDir(t)
		disktest.Must(t, write(dir))
		if diff := disktest.List(t, dir, detail).Diff(disktest.List(t, source, detail)); diff != "" {
			t.Error(name, diff)
		}
	}
	damaged, err := trees.Edit(root, map[string]snapshot.Entry{"z": {Type: snapshot.TypeFile, Size: 1, Content: cas.Hash{1}}})
	disktest.Must(t, err)
	if err := changeset.WriteTar(ctx, trees, damaged, io.Discard); !errors.Is(err, cas.ErrNotFound) {
		t.Errorf("a damaged tree gave %v", err)
	}
}
