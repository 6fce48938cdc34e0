package integration

import (
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
)

// TestOwnership checks that snapfs deletes only what is its own, and that it
// finds uncommitted work in every state of a mount.
func TestOwnership(t *testing.T) {
	t.Parallel()
	plain := []string{"copy_on_write", "filesystem_copy", "git_worktree"}
	mounted := []string{"snapshot", "overlay"}
	scripts := map[string][]string{
		"copied_store":       append(mounted, plain...),
		"renamed_store":      {"snapshot", "overlay", "copy_on_write"},
		"existing_directory": {"snapshot", "overlay", "filesystem_copy", "git_worktree"},
		"replaced_directory": plain,
		"strays":             mounted,
	}
	clitest.EachUser(t, func(t *testing.T) {
		clitest.Scripts(t, "testdata/strategies/ownership")
		for script, strategies := range scripts {
			openings := map[string]string{}
			for _, name := range strategies {
				opening := "env STRATEGY=" + name
				if name == "overlay" {
					opening += "\n[!root] need fuse-overlayfs fuse-overlayfs"
				}
				openings[script+"_"+name] = opening
			}
			variants(t, "ownership/each/"+script, openings)
		}
	})
}
