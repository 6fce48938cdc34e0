package integration

import (
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/fsmodel"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// storeThroughMapping overwrites the start of a file, which stays mapped and
// unsynced until unmap is called.
func storeThroughMapping(t *testing.T, path, text string) (unmap func()) {
	t.Helper()
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	disktest.Must(t, err)
	data, err := unix.Mmap(int(f.Fd()), 0, len(text), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	disktest.Must(t, err)
	disktest.Must(t, f.Close())
	disktest.Must(t, fsmodel.CopyMapped(data, []byte(text)))
	return func() { disktest.Must(t, unix.Munmap(data)) }
}

func TestCommitTakesLiveMappings(t *testing.T) {
	t.Parallel()
	clitest.EachUser(t, func(t *testing.T) {
		w := inSandbox(t)
		disktest.Write(t, w.Mount, "f=old")
		defer storeThroughMapping(t, w.Mount+"/f", "new")()
		w.Snapfs("commit")
		mustEqual(t, "the source's file", readFile(t, w.Source+"/f"), "new")
	})
}

func TestDirtyMappingCannotUndoARestore(t *testing.T) {
	t.Parallel()
	w := inSandbox(t)
	disktest.Write(t, w.Mount, "f=old")
	w.Snapfs("checkpoint")
	disktest.Write(t, w.Mount, "f=mid")
	unmap := storeThroughMapping(t, w.Mount+"/f", "new")
	w.Snapfs("restore", "1")
	unmap()
	mustEqual(t, "the file", readFile(t, w.Mount+"/f"), "old")
	mustEqual(t, "the saved file", w.Snapfs("cat", "f"), "old")
}

// Only the first store to a clean page changes a real file's times.
func TestEveryStrategySeesALaterStoreThroughAMapping(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{"snapshot", "filesystem_copy", "overlay"} {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			w := clitest.New(t)
			disktest.Write(t, w.Source, "f=old")
			if strategy == "overlay" {
				testenv.Program(t, "fuse-overlayfs", "fuse-overlayfs")
			}
			w.Snapfs("mount", w.Source, w.Mount, "--strategy", strategy)
			w = w.In(w.Mount)
			f, err := os.OpenFile(w.Mount+"/f", os.O_RDWR, 0)
			disktest.Must(t, err)
			data, err := unix.Mmap(int(f.Fd()), 0, 3, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
			disktest.Must(t, err)
			defer func() { disktest.Must(t, unix.Munmap(data)) }()
			disktest.Must(t, f.Close())

			disktest.Must(t, fsmodel.CopyMapped(data, []byte("one")))
			// An import trusts the times only of a file that has been at rest.
			time.Sleep(100 * time.Millisecond)
			w.Snapfs("checkpoint")
			disktest.Must(t, fsmodel.CopyMapped(data, []byte("two")))
			w.Snapfs("commit")
			mustEqual(t, "the source's file", readFile(t, w.Source+"/f"), "two")
		})
	}
}

// A store to a page that is already dirty leaves the file's times as they are.
func TestRemoveReadsWhatItDeletes(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	disktest.Write(t, w.Source, "f=old")
	w.Snapfs("mount", w.Source, w.Mount, "--strategy", "filesystem_copy", "--name", "box")
	f, err := os.OpenFile(w.Mount+"/f", os.O_RDWR, 0)
	disktest.Must(t, err)
	data, err := unix.Mmap(int(f.Fd()), 0, 3, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	disktest.Must(t, err)
	disktest.Must(t, f.Close())

	disktest.Must(t, fsmodel.CopyMapped(data, []byte("old")))
	time.Sleep(100 * time.Millisecond)
	w.Snapfs("checkpoint", "-s", "box")
	disktest.Must(t, fsmodel.CopyMapped(data, []byte("new")))
	disktest.Must(t, unix.Munmap(data))
	mustEqual(t, "the status of rm", w.Try("snapfs", "rm", "-s", "box").Code, 1)
	w.Snapfs("commit", "-s", "box")
	mustEqual(t, "the source's file", readFile(t, w.Source+"/f"), "new")
}
