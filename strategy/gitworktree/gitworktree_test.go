package gitworktree

import (
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
)

// Git passes its variables on to the repository's filters, as it does here to an alias.
func TestGitDoesNotInheritThePassphrase(t *testing.T) {
	t.Setenv(environ.Passphrase, "made up")
	out, err := git(t.Context(), t.TempDir(), "-c", `alias.tell=!echo "${`+environ.Passphrase+`-unset}"`, "tell")
	if err != nil || strings.TrimSpace(out) != "unset" {
		t.Errorf("git's child said %q, %v", out, err)
	}
}
