package integration

import (
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// writeNoise makes a file that neither compresses nor repeats, so that importing
// it takes a while.
func writeNoise(t *testing.T, path string, size int64) *os.File {
	t.Helper()
	f, err := os.Create(path)
	disktest.Must(t, err)
	t.Cleanup(func() { f.Close() })
	_, err = io.CopyN(f, rand.NewChaCha8([32]byte{}), size)
	disktest.Must(t, err)
	return f
}

// bytesIn adds up the disk space of a directory that is changing.
func bytesIn(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if st := (syscall.Stat_t{}); syscall.Lstat(path, &st) == nil {
			total += st.Blocks * 512
		}
		return nil
	})
	return total
}

func TestImportOfAGrowingLog(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	const size = 64 << 20
	log := writeNoise(t, w.Source+"/big.log", size)
	writer := w.Command("bash", "-c", "while :; do echo line; done")
	writer.Stdout = log
	disktest.Must(t, writer.Start())
	w.Eventually("the log grows", func() bool { return bytesIn(w.Source) > size+64<<10 })

	r := w.Try("snapfs", "mount", w.Source, w.Mount)
	disktest.Must(t, writer.Process.Kill())
	_ = writer.Wait() // It was killed.
	if r.Code != 0 || !strings.Contains(r.Stderr, "big.log") {
		t.Fatalf("want success with a warning that names the log, got %+v", r)
	}
	w.Sh(`size=$(stat -c %s m/big.log); test "$size" -gt 64000000; cmp -n "$size" p/big.log m/big.log`)
}

func TestInterruptedImport(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	writeNoise(t, w.Source+"/big", 256<<20)
	mustEqual(t, "the number of sandboxes", len(clitest.JSON[[]api.Sandbox](w, "ls")), 0)
	empty := bytesIn(w.Store)

	mount := start(t, w.Command("snapfs", "mount", w.Source, w.Mount, "--name", "one"))
	w.Eventually("the import has begun", func() bool { return bytesIn(w.Store) > empty+1<<20 })
	disktest.Must(t, mount.Process.Signal(os.Interrupt))
	if mount.finish() == 0 {
		t.Fatal("mount went on to its end")
	}
	mustEqual(t, "the number of sandboxes", len(clitest.JSON[[]api.Sandbox](w, "ls")), 0)
	mustEqual(t, "the number of mounts", len(w.Mounts()), 0)

	// The name and the place are free, and what was stored does no harm.
	disktest.Must(t, os.Truncate(w.Source+"/big", 8<<20))
	w.Snapfs("mount", w.Source, w.Mount, "--name", "one")
	w.Run("cmp", "p/big", "m/big")
}
