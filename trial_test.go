package snapfs_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs"
)

func TestBlameBisectAndCheck(t *testing.T) {
	store, s := newSandbox(t)
	ctx := t.Context()
	for _, line := range []string{"two", "bug", "four"} {
		must(s.Run(ctx, []string{"sh", "-c", "echo " + line + " >>a"}, snapfs.RunOptions{}))
	}
	lines := must(s.Blame(ctx, "", "a"))
	expect(t, []any{len(lines), lines[2].Text, lines[2].Checkpoint.Number}, []any{4, "bug", 2})

	var out strings.Builder
	ran := must(s.RunAt(ctx, "1", []string{"sh", "-c", "cat ../a; exit 4"}, snapfs.RunOptions{Dir: "sub", Stdout: &out}))
	expect(t, []any{ran.ExitCode, out.String()}, []any{4, "one\ntwo\n"})
	expect(t, must(s.Bisect(ctx, []string{"sh", "-c", "! grep bug a"}, snapfs.BisectOptions{})).Number, 2)

	expect(t, errors.Is(failure(s.Commit(ctx, snapfs.CommitOptions{Check: "! grep bug a"})), snapfs.ErrCheckFailed), true)
	stale := must(s.Commit(ctx, snapfs.CommitOptions{DryRun: true})).Plan
	must(s.Write(ctx, "a", []byte("mended\n")))
	expect(t, errors.Is(failure(s.Commit(ctx, snapfs.CommitOptions{Check: "true", Plan: stale})), snapfs.ErrConflict), true)
	must(s.Commit(ctx, snapfs.CommitOptions{Paths: []string{"a"}, Check: "grep mended ../a", CheckOptions: snapfs.RunOptions{Dir: "sub"}}))
	expect(t, string(must(os.ReadFile(filepath.Join(s.Ref().Source, "a")))), "mended\n")
	expect(t, len(must(os.ReadDir(filepath.Join(store.Dir(), "mnt")))), 1)
}
