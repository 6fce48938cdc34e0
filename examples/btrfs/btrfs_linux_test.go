package btrfs_test

import (
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs"
	"github.com/snapfs-go/snapfs/examples/btrfs"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/strategy"
	"github.com/snapfs-go/snapfs/strategy/strategytest"
)

func TestMain(m *testing.M) {
	if err := strategy.RegisterDriver("btrfs", btrfs.Driver{}); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func run(t *testing.T, command ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	out, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", command, err, out)
	}
	return string(out)
}

// mountImage mounts a new btrfs filesystem. At the end of the test, no snapshot
// may be left on it.
func mountImage(t *testing.T) string {
	testenv.Root(t)
	testenv.Program(t, "mkfs.btrfs", "btrfs-progs")
	image, top := filepath.Join(t.TempDir(), "image"), t.TempDir()
	run(t, "truncate", "--size=512M", image)
	run(t, "mkfs.btrfs", "--quiet", image)
	out, err := exec.CommandContext(t.Context(), "mount", "-o", "loop", image, top).CombinedOutput()
	testenv.Need(t, err == nil, "use a kernel that has btrfs and loop devices: "+string(out))
	t.Cleanup(func() { run(t, "umount", top) })
	t.Cleanup(func() {
		if left := snapshots(t, top); left != 0 {
			t.Errorf("%d snapshots are left", left)
		}
	})
	return top
}

func snapshots(t *testing.T, top string) int {
	return strings.Count(run(t, "btrfs", "subvolume", "list", "-s", top), "\n")
}

func openStore(t *testing.T, top string) *snapfs.Store {
	store, err := snapfs.Open(filepath.Join(top, "store"), snapfs.Options{Config: os.DevNull})
	disktest.Must(t, err)
	t.Cleanup(func() { disktest.Must(t, store.Close()) })
	return store
}

// onSubvolumes turns each of the suite's sources into a subvolume before it is used.
type onSubvolumes struct {
	strategy.Strategy
	t *testing.T
}

func (s onSubvolumes) Create(ctx context.Context, id, source string) (strategy.SandboxRef, error) {
	const subvolumeInode = 256
	// The suite also tries a source that is missing, which stays so.
	info, err := os.Stat(source)
	if err == nil && info.IsDir() && info.Sys().(*syscall.Stat_t).Ino != subvolumeInode {
		disktest.Must(s.t, os.Rename(source, source+".plain"))
		run(s.t, "btrfs", "subvolume", "create", source)
		run(s.t, "cp", "-a", source+".plain/.", source)
	}
	return s.Strategy.Create(ctx, id, source)
}

func TestContract(t *testing.T) {
	top := mountImage(t)
	// The subtests' temporary directories, and so their sources, go on the image.
	t.Setenv("GOTMPDIR", top)
	t.Setenv("TMPDIR", top)
	strategytest.Run(t, func(t *testing.T) strategy.Strategy {
		return onSubvolumes{openStore(t, t.TempDir()).Strategy("btrfs"), t}
	})
}

// holds fails the test unless dir has just those files, given as NAME=CONTENT.
func holds(t *testing.T, dir string, files ...string) {
	t.Helper()
	want := t.TempDir()
	disktest.Write(t, want, files...)
	disktest.Must(t, disktest.Compare(want, dir, 0))
}

func TestUndoUpdateAndFork(t *testing.T) {
	ctx, top := t.Context(), mountImage(t)
	source := filepath.Join(top, "source")
	run(t, "btrfs", "subvolume", "create", source)
	disktest.Write(t, source, "a=old")
	store := openStore(t, top)
	box, err := store.CreateSandbox(ctx, "shop", source, "btrfs", snapfs.CreateOptions{})
	disktest.Must(t, err)
	save := func(file string) string {
		disktest.Write(t, box.Path(), file)
		c, err := box.Checkpoint(ctx, snapfs.CheckpointOptions{})
		disktest.Must(t, err)
		return c.Rev()
	}

	first := save("a=new")
	save("b=mine")
	_, err = box.Undo(ctx, first)
	disktest.Must(t, err)
	holds(t, box.Path(), "a=old", "b=mine")

	disktest.Write(t, source, "c=theirs")
	_, err = box.Update(ctx)
	disktest.Must(t, err)
	holds(t, box.Path(), "a=old", "b=mine", "c=theirs")

	// The fork's snapshot starts with the source's c, which the fork must not keep.
	fork, err := box.Fork(ctx, "fork", snapfs.ForkOptions{At: first})
	disktest.Must(t, err)
	holds(t, fork.Path(), "a=new")
	if n := snapshots(t, top); n != 2 {
		t.Errorf("two sandboxes have %d snapshots", n)
	}

	// The sandboxes outlive the store's owner.
	disktest.Must(t, store.Close())
	store = openStore(t, top)
	fork, err = store.Sandbox(ctx, "fork")
	disktest.Must(t, err)
	_, err = fork.Commit(ctx, snapfs.CommitOptions{})
	disktest.Must(t, err)
	all, err := store.Sandboxes(ctx)
	disktest.Must(t, err)
	for _, s := range all {
		disktest.Must(t, s.Remove(ctx, snapfs.RemoveOptions{Force: true}))
	}
	holds(t, source, "a=new", "c=theirs")
}

func TestRefusalsLeaveNothingBehind(t *testing.T) {
	top := mountImage(t)
	disktest.Write(t, top, "plain/a=mine", "empty/")
	store, source := openStore(t, top), filepath.Join(top, "plain")
	for dir, want := range map[string]string{"new": "must be a subvolume", "empty": "Choose a new directory"} {
		_, err := store.CreateSandbox(t.Context(), "shop", source, "btrfs", snapfs.CreateOptions{Dir: filepath.Join(top, dir)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("at %s: %v; want %q", dir, err, want)
		}
	}
	if left := run(t, "ls", top); left != "empty\nplain\nstore\n" {
		t.Errorf("the filesystem holds %q", left)
	}
	holds(t, source, "a=mine")
}

func TestAnotherSnapshotAtTheSandboxPathIsNotRemoved(t *testing.T) {
	top := mountImage(t)
	source := filepath.Join(top, "source")
	run(t, "btrfs", "subvolume", "create", source)
	disktest.Write(t, source, "a=mine")
	box, err := openStore(t, top).CreateSandbox(t.Context(), "shop", source, "btrfs", snapfs.CreateOptions{})
	disktest.Must(t, err)
	run(t, "btrfs", "subvolume", "delete", box.Path())
	run(t, "btrfs", "subvolume", "snapshot", source, box.Path())
	disktest.Must(t, box.Remove(t.Context(), snapfs.RemoveOptions{Force: true}))
	holds(t, box.Path(), "a=mine")
	run(t, "btrfs", "subvolume", "delete", box.Path())
}
