package durability

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestKillsUnderLoad(t *testing.T) {
	t.Parallel()
	crashes(t, 5, func(t *testing.T) (*clitest.World, func(int), func()) {
		w := clitest.New(t)
		return w, func(pid int) { w.Kill(pid, syscall.SIGKILL) }, func() {}
	})
}

// An image is an ext4 filesystem in a file, which holds a world's store.
type image struct {
	*clitest.World
	t   *testing.T
	dir string
}

func newImage(t *testing.T, size string) image {
	testenv.Program(t, "mkfs.ext4", "e2fsprogs")
	testenv.Need(t, unix.Access("/dev/loop-control", unix.W_OK) == nil, "allow access to loop devices")
	w := clitest.New(t)
	m := image{w.WithStore(w.Root + "/disk/store"), t, w.Root + "/disk"}
	m.Sh("mkdir disk; truncate -s " + size + " image; mkfs.ext4 -q -m 0 -b 4096 image")
	m.mount()
	t.Cleanup(func() {
		if r := m.Try("snapfs", "fsck", "--read-data"); r.Code != 0 {
			t.Errorf("at the end: %s%s", r.Stdout, r.Stderr)
		}
		m.Sh("snapfs daemon stop; umount -l disk")
	})
	return m
}

// mount leaves it to explicit syncs to commit the journal.
func (m image) mount() { m.Sh("mount -o loop,commit=300 image disk") }

// cutPower stops the filesystem dead: nothing more reaches the image.
func (m image) cutPower() {
	const shutdown, withoutFlushingTheJournal = 0x8004587d, 2 // EXT4_IOC_SHUTDOWN
	dir, err := os.Open(m.dir)
	disktest.Must(m.t, err)
	defer dir.Close()
	disktest.Must(m.t, unix.IoctlSetPointerInt(int(dir.Fd()), shutdown, withoutFlushingTheJournal))
}

func TestPowerCutsOnExt4(t *testing.T) {
	t.Parallel()
	clitest.Apart(t, func(t *testing.T) {
		crashes(t, 3, func(t *testing.T) (*clitest.World, func(int), func()) {
			m := newImage(t, "2G")
			return m.World, func(pid int) {
					disktest.Write(t, m.dir, "control=never synced")
					m.cutPower()
					m.Kill(pid, syscall.SIGKILL)
				}, func() {
					// A command that came just too late may have started a daemon.
					m.Eventually("the disk is free", func() bool {
						var owner api.Owner
						if json.Unmarshal([]byte(m.Try("snapfs", "daemon", "status", "--json").Stdout), &owner) == nil && owner.PID > 1 {
							m.Kill(owner.PID, syscall.SIGKILL)
						}
						return unix.Unmount(m.dir, 0) == nil
					})
					m.mount()
					if kept, _ := os.ReadFile(m.dir + "/control"); len(kept) > 0 {
						t.Log("this cut kept a file that was never synced")
					}
					disktest.Must(t, os.RemoveAll(m.dir+"/control"))
				}
		})
	})
}

// The full run is 20 kills in a write of 1 GB.
func TestKilledWritesLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	kills, share := 3, 8<<20
	if setting(t, "SNAPFS_TEST_CRASHES", 0) >= 20 {
		kills, share = 20, 50<<20
	}
	w := clitest.New(t)
	disktest.Write(t, w.Source, "f="+noise(0, 1<<20))
	w.Snapfs("mount", w.Source, "--name", "other")
	before := clitest.JSON[api.Collected](w, "gc").StoreBytes
	w.Snapfs("mount", w.Source, w.Mount, "--name", "one")
	for round := range kills {
		f, err := os.OpenFile(w.Mount+"/big", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
		disktest.Must(t, err)
		pid := w.DaemonPID()
		disktest.Must(t, errOf(io.WriteString(f, noise(1+round, share))))
		w.Kill(pid, syscall.SIGKILL)
		f.Close()
		w.Snapfs("status", "-s", "one")
	}
	w.Snapfs("rm", "--force", "-s", "one")
	after := clitest.JSON[api.Collected](w, "gc").StoreBytes
	var onDisk int64
	disktest.Must(t, errOf(fmt.Sscan(w.Sh("du -sb store/packs"), &onDisk)))
	if t.Logf("%d bytes before, %d after, %d on disk", before, after, onDisk); max(after, onDisk) > before+16<<10 {
		t.Error("the store has not returned to its earlier size")
	}
}
