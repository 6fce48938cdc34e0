// Package histories plays random histories against the built daemon, and checks
// after each action that no file was lost and no work was hidden.
//
// SNAPFS_TEST_FIRST_SEED and SNAPFS_TEST_HISTORIES choose the seeds. It makes
// only calls that every release has, so SNAPFS_TEST_BIN may name older programs.
package histories

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/snapfs-go/snapfs/internal/clitest"
	"github.com/snapfs-go/snapfs/internal/disktest"
	"github.com/snapfs-go/snapfs/internal/testenv"
	"github.com/snapfs-go/snapfs/strategy"
)

func TestMain(m *testing.M) { clitest.Main(m) }

// A seed's remainder chooses its strategy.
var strategies = []string{
	strategy.Snapshot, strategy.CopyOnWrite, strategy.FilesystemCopy, strategy.Overlay, strategy.GitWorktree, strategy.None,
}

// historiesPerStore share a daemon, which saves starting and checking one for each.
const historiesPerStore = 30

func TestHistories(t *testing.T) {
	first := setting(t, "SNAPFS_TEST_FIRST_SEED", 0)
	end := first + setting(t, "SNAPFS_TEST_HISTORIES", 2*historiesPerStore)
	for from := first; from < end; from += historiesPerStore {
		t.Run(fmt.Sprint("from", from), func(t *testing.T) {
			t.Parallel()
			w := clitest.New(t)
			project := makeProject(t, w)
			w.Run("snapfsd", "start", "--store", w.Store)
			for seed := from; seed < min(from+historiesPerStore, end); seed++ {
				name := strategies[seed%len(strategies)]
				t.Run(fmt.Sprint("seed", seed, "_", name), func(t *testing.T) {
					if name == strategy.Overlay && os.Geteuid() != 0 {
						testenv.Program(t, "fuse-overlayfs", "fuse-overlayfs")
					}
					newHistory(t, w, project, seed, name).play()
				})
			}
		})
	}
}

func setting(t *testing.T, variable string, usual int) int {
	text := os.Getenv(variable)
	if text == "" {
		return usual
	}
	n, err := strconv.Atoi(text)
	disktest.Must(t, err)
	return n
}

// makeProject makes the repository that every history starts with a copy of.
func makeProject(t *testing.T, w *clitest.World) string {
	disktest.Write(t, w.Source, "a=a1\na2\na3\na4\na5\na6\n", "d/b=b1\nb2\nb3\nb4\n", binary+"=\x00bin1\n")
	w.In(w.Source).Sh("git init -q --template=; git config core.logAllRefUpdates false; git add .; git commit -qm start")
	return w.Source
}
