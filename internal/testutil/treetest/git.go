package treetest

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// Git runs git in dir, apart from the user's settings and from any repository
// above dir, and returns its standard output. The test fails if git does.
func Git(tb testing.TB, dir string, args ...string) string {
	tb.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(tb.Context(), testenv.Program(tb, "git", "git"), args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + dir + "/..",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	out, err := cmd.Output()
	if err != nil {
		tb.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(out)
}
