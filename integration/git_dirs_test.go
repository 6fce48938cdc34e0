package integration

import (
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestGitDirectories(t *testing.T) {
	t.Parallel()
	clitest.Scripts(t, "testdata/gitdirs")
	for _, script := range []string{"linked_worktree", "nested_worktree"} {
		variants(t, "git/"+script, map[string]string{
			script + "_snapshot":        "env STRATEGY=snapshot",
			script + "_copy_on_write":   "env STRATEGY=copy_on_write",
			script + "_filesystem_copy": "env STRATEGY=filesystem_copy",
			script + "_overlay":         "env STRATEGY=overlay\n[!root] need fuse-overlayfs fuse-overlayfs",
		})
	}
}

func TestGitDirectoriesWithACurrentGit(t *testing.T) {
	t.Parallel()
	current := "env STRATEGY=snapshot PATH=" + testenv.CurrentGit(t) + ":$PATH\n"
	for _, script := range []string{"linked_worktree", "nested_worktree"} {
		variants(t, "git/"+script, map[string]string{
			script + "_files":    current + "env GIT_DEFAULT_REF_FORMAT=files",
			script + "_reftable": current + "env GIT_DEFAULT_REF_FORMAT=reftable",
		})
	}
}
