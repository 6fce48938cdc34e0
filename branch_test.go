package snapfs_test

import (
	"errors"
	"testing"

	"github.com/snapfs-go/snapfs"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
)

func TestCommitToBranch(t *testing.T) {
	ctx, source := t.Context(), t.TempDir()
	treetest.Git(t, source, "init", "-q", "-b", "main")
	treetest.Git(t, source, "commit", "-q", "--allow-empty", "-m", "start")
	box := must(openStore(t, "").CreateSandbox(ctx, "res-1", source, "filesystem_copy", snapfs.CreateOptions{}))
	treetest.WriteDir(t, box.Path(), treetest.Files{"a": "one\n"})

	opts := snapfs.CommitOptions{Branch: "work", Message: "Add a", Environ: []string{
		"GIT_AUTHOR_NAME=Ada", "GIT_COMMITTER_NAME=Ada", "EMAIL=ada@example.com", "GIT_CONFIG_NOSYSTEM=1", "GIT_DIR=/nowhere",
	}}
	out := must(box.Commit(ctx, opts))
	expect(t, listed(out.Changes), "added a")
	expect(t, out.Git, []string{"1 commit on work (new branch)"})
	expect(t, treetest.Git(t, source, "log", "-1", "--format=%H %an %s", "work"), out.Branch.Commit+" Ada Add a\n")

	opts.Branch = "main"
	expect(t, errors.Is(failure(box.Commit(ctx, opts)), snapfs.ErrConflict), true)
}
