package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/fsmodel"
)

// dirtyPage maps a file and writes to it, so that later writes to the same page
// leave its times as they are. It returns once an import would trust those times.
func dirtyPage(t *testing.T, path string) (overwrite func(text string), unmap func()) {
	t.Helper()
	text := readFile(t, path)
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	disktest.Must(t, err)
	data, err := unix.Mmap(int(f.Fd()), 0, len(text), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	disktest.Must(t, err)
	disktest.Must(t, f.Close())
	overwrite = func(text string) { disktest.Must(t, fsmodel.CopyMapped(data, []byte(text))) }
	overwrite(text)
	time.Sleep(50 * time.Millisecond)
	return overwrite, func() { disktest.Must(t, unix.Munmap(data)) }
}

// These tests are not parallel: a sync by another would clean the page.
func TestCommitReadsWhatItReplaces(t *testing.T) {
	for name, c := range map[string]struct {
		agent, want string
		status      int
	}{
		"other lines": {"sed -i s/c/C/ d*", "A\nb\nC\n", 0},
		"same line":   {"sed -i s/a/x/ d*", "A\nb\nc\n", 3},
		"deletion":    {"rm d*", "A\nb\nc\n", 3},
	} {
		t.Run(name, func(t *testing.T) {
			w := clitest.New(t)
			const files = 8 // more than a commit has tries
			var writes []func()
			for i := range files {
				disktest.Write(t, w.Source, fmt.Sprintf("d%d=a\nb\nc\n", i))
				overwrite, unmap := dirtyPage(t, fmt.Sprintf("%s/d%d", w.Source, i))
				writes = append(writes, func() { overwrite("A") }, unmap)
			}
			w.Snapfs("mount", w.Source, w.Mount)
			for _, write := range writes {
				write()
			}
			w.In(w.Mount).Sh(c.agent)
			mustEqual(t, "the commit's status", w.In(w.Mount).Try("snapfs", "commit").Code, c.status)
			for i := range files {
				mustEqual(t, "the source's file", readFile(t, fmt.Sprintf("%s/d%d", w.Source, i)), c.want)
			}
		})
	}
}

func TestUndoOfACommitReadsWhatItReplaces(t *testing.T) {
	w := clitest.New(t)
	disktest.Write(t, w.Source, "d=a\nb\nc\n")
	w.Snapfs("mount", w.Source, w.Mount)
	w = w.In(w.Mount)
	w.Sh("sed -i s/c/C/ d; snapfs commit")
	overwrite, unmap := dirtyPage(t, w.Source+"/d")
	w.Snapfs("commit", "--dry-run")
	overwrite("A")
	unmap()
	w.Snapfs("undo", "2")
	mustEqual(t, "the source's file", readFile(t, w.Source+"/d"), "A\nb\nc\n")
}

func TestRestoreInPlaceSavesWhatItReplaces(t *testing.T) {
	w := clitest.New(t)
	disktest.Write(t, w.Source, "d=one")
	w.Snapfs("mount", w.Source, "--strategy", "none", "--name", "here")
	w = w.In(w.Source).With("SNAPFS_SANDBOX=here")
	disktest.Write(t, w.Source, "d=two")
	overwrite, unmap := dirtyPage(t, w.Source+"/d")
	w.Snapfs("checkpoint")
	overwrite("new")
	unmap()
	w.Snapfs("restore", "0", "d")
	mustEqual(t, "the file", readFile(t, w.Source+"/d"), "one")
	mustEqual(t, "the saved file", w.Sh("snapfs restore 2 d >&2; cat d"), "new")
}

func TestCommitNamesAWriterThatCameLate(t *testing.T) {
	t.Parallel()
	for range 10 {
		if openDuringCommit(t) {
			return
		}
	}
	t.Fatal("each commit had replaced the file before it could be opened")
}

// openDuringCommit opens a file that a running commit is about to replace, and checks
// that the commit names this process. It returns false if it came too late for that.
func openDuringCommit(t *testing.T) bool {
	w := withManyChanges(t)
	name, pid := committedName(committedFiles-1), w.DaemonPID()
	commit := start(t, w.Command("snapfs", "commit", "-s", "one"))
	w.Eventually("the commit is staging", func() bool {
		staged, _ := filepath.Glob(w.Source + "/d0/.snapfs-*")
		return len(staged) > 0 || landed(w, 1)
	})
	disktest.Must(t, syscall.Kill(pid, syscall.SIGSTOP))
	f, err := os.OpenFile(w.Source+"/"+name, os.O_WRONLY|os.O_APPEND, 0)
	tooLate := landed(w, committedFiles-1)
	disktest.Must(t, syscall.Kill(pid, syscall.SIGCONT))
	disktest.Must(t, err)
	defer f.Close()
	commit.mustSucceed()
	if tooLate {
		return false
	}
	mustContain(t, "the commit's notes", commit.stderr.String(), fmt.Sprintf("(pid %d) still writes to the replaced %s", os.Getpid(), name))
	return true
}

func TestCommitNamesAWriterThatOnlyMaps(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	disktest.Write(t, w.Source, "d=old")
	_, unmap := dirtyPage(t, w.Source+"/d")
	defer unmap()
	w.Snapfs("mount", w.Source, w.Mount)
	disktest.Write(t, w.Mount, "d=new")
	mustContain(t, "the commit's notes", w.In(w.Mount).Try("snapfs", "commit").Stderr, "still writes to the replaced d")
}

func TestRestoreInPlaceNamesAWriter(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	disktest.Write(t, w.Source, "log=one")
	w.Snapfs("mount", w.Source, "--strategy", "none", "--name", "here")
	disktest.Write(t, w.Source, "log=two")
	f, err := os.OpenFile(w.Source+"/log", os.O_WRONLY, 0)
	disktest.Must(t, err)
	defer f.Close()
	r := w.In(w.Source).Try("snapfs", "restore", "-s", "here", "0", "log")
	mustContain(t, "the restore's notes", r.Stderr, "still writes to the replaced log")
}
