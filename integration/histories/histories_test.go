// Package histories plays random histories against the built daemon, and checks
// after each action that no file was lost and no work was hidden.
//
// SNAPFS_TEST_FIRST_SEED and SNAPFS_TEST_HISTORIES choose the seeds. It makes
// only calls that every release has, so SNAPFS_TEST_BIN may name older programs.
package histories

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/strategy"
)

func TestMain(m *testing.M) { clitest.Main(m) }

// A seed's remainder chooses its strategy.
var strategies = []string{
	strategy.Snapshot, strategy.CopyOnWrite, strategy.FilesystemCopy, strategy.Overlay, strategy.GitWorktree, strategy.None,
}

// historiesPerStore share a daemon, which saves starting and checking one for each.
// They share its time limit too, so they are few.
const historiesPerStore = 10

// telling holds seeds that reach rare states: a restore to a commit that was
// undone (211), a fork there (68), a restore of what a later commit replaced (286),
// an overlay whose daemon stopped (165), an undone resolution (806), and work
// that was committed twice and undone by its first commit (2023, 2918). Any change
// to the actions gives each seed another history.
var telling = []int{68, 165, 211, 286, 806, 2023, 2918}

func TestTellingHistories(t *testing.T) { playAll(t, telling) }

func TestHistories(t *testing.T) {
	first := setting(t, "SNAPFS_TEST_FIRST_SEED", 0)
	seeds := make([]int, setting(t, "SNAPFS_TEST_HISTORIES", 60))
	for i := range seeds {
		seeds[i] = first + i
	}
	for some := range slices.Chunk(seeds, historiesPerStore) {
		t.Run(fmt.Sprint("from", some[0]), func(t *testing.T) { playAll(t, some) })
	}
}

func playAll(t *testing.T, seeds []int) {
	t.Parallel()
	// The calls come one at a time, and idle threads would only burn time.
	w := clitest.New(t).With("GOMAXPROCS=1", "GOGC=400")
	project := makeProject(t, w)
	w.Run("snapfsd", "start", "--store", w.Store)
	for _, seed := range seeds {
		name := strategies[seed%len(strategies)]
		t.Run(fmt.Sprint("seed", seed, "_", name), func(t *testing.T) {
			if name == strategy.Overlay && os.Geteuid() != 0 {
				testenv.Program(t, "fuse-overlayfs", "fuse-overlayfs")
			}
			newHistory(t, w, project, seed, name).play()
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
	w.In(w.Source).Sh("git init -q --template=; git config core.logAllRefUpdates false; git add .; git commit -qm start; git repack -adqn")
	return w.Source
}
