package ignore

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
)

// OfUser returns the rules that git applies in all of the user's repositories. As in
// git, a file that cannot be read holds none.
func OfUser(ctx context.Context) Rules {
	// No repository's own setting may count, whatever the working directory is.
	env := append(os.Environ(), "GIT_DIR="+os.DevNull)
	out, err := environ.Command(ctx, "/", env, "git", "config", "--path", "--get", "core.excludesFile").Output()
	path := strings.TrimSuffix(string(out), "\n")
	if err != nil {
		// It is not set, or there is no git to set it for.
		path = filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), os.Getenv("HOME")+"/.config"), "git/ignore")
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return Rules{}
	}
	data, _ := os.ReadFile(path)
	return Parse(data)
}
