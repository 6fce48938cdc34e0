package fusefs

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/testutil/fsmodel"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/snapshot"
)

func isMounted(tb testing.TB, dir string) bool {
	table, err := os.ReadFile("/proc/self/mounts")
	if err != nil {
		tb.Fatal(err)
	}
	return strings.Contains(string(table), " "+strings.ReplaceAll(dir, " ", `\040`)+" fuse.snapfs ")
}

func TestCloseDoesNotWaitForAShell(t *testing.T) {
	m := newMounted(t, 1<<20)
	next := m.start("echo 1 >f; exec 3>>f; echo ready; read _; echo 2 >&3 2>/dev/null || echo refused", "ready")
	m.unmount()
	equal(t, "mounted", isMounted(t, m.dir), false)
	equal(t, "the shell's output", next(), "refused\n")
	equal(t, "content", m.stored(m.cut(), "f"), "1\n")
}

func TestCloseKeepsMappedData(t *testing.T) {
	m := newMounted(t, 1<<20)
	m.sh("truncate -s 5 f")
	f, err := os.OpenFile(m.path("f"), os.O_RDWR, 0)
	m.check(err)
	defer f.Close()
	mapped, err := unix.Mmap(int(f.Fd()), 0, 5, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	m.check(err)
	m.check(fsmodel.CopyMapped(mapped, []byte("dirty")))
	m.unmount()
	m.check(unix.Munmap(mapped))
	equal(t, "content", m.stored(m.cut(), "f"), "dirty")
}

func TestAMountIsNotCleanWhileItLacksMappedData(t *testing.T) {
	m := newMounted(t, 1<<20)
	equal(t, "a new mount is clean", m.m.Clean(), true)
	m.sh("truncate -s 8 f")
	f, err := os.OpenFile(m.path("f"), os.O_RDWR, 0)
	m.check(err)
	defer f.Close()
	mapped, err := unix.Mmap(int(f.Fd()), 0, 8, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	m.check(err)
	defer func() { m.check(errors.Join(f.Sync(), unix.Munmap(mapped))) }()
	for i := range 200 {
		text := fmt.Sprintf("%8d", i)
		m.check(fsmodel.CopyMapped(mapped, []byte(text)))
		// Each call has the kernel write what it holds, so one of them finds nothing left.
		for deadline := time.Now().Add(time.Minute); !m.m.Clean(); {
			equal(t, "the mount never gets clean", time.Now().After(deadline), false)
		}
		equal(t, "content", m.stored(m.cut(), "f"), text)
	}
}

func TestUnmountFromOutside(t *testing.T) {
	m := newMounted(t, 1<<20)
	m.sh("echo 1 >f")
	if _, err := Mount(m.v, t.TempDir(), MountOptions{}); err == nil {
		t.Fatal("one view was mounted twice")
	}
	first := m.m
	run(t, "/", fmt.Sprintf("umount -l %[1]q 2>/dev/null || fusermount3 -uz %[1]q", m.dir))
	<-first.Done()
	m.mount()
	m.check(first.Close())
	m.check(ClearDead(m.dir))
	m.expect("cat f", "1")
}

func TestAFailedMountCanBeTriedAgain(t *testing.T) {
	m := newMounted(t, 1<<20)
	m.unmount()
	_, err := Mount(m.v, m.path("missing"), MountOptions{})
	expectErrno(t, "mount", err, syscall.ENOENT)
	m.check(ClearDead(m.path("missing")))
	m.mount()
}

func TestAnIdleMountIsSmall(t *testing.T) {
	testenv.FUSE(t)
	f := newFixture(t, 1<<20)
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // empties the pools
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc + stats.StackInuse)
	}
	const mounts = 10
	before := heap()
	for range mounts {
		m, err := Mount(NewView(f.trees, f.cut(), f.opts), t.TempDir(), MountOptions{})
		f.check(err)
		t.Cleanup(func() { f.check(m.Close()) })
	}
	// A reader gives its buffers back once it has been idle for a moment.
	for heap()-before > mounts*(64<<10) {
		runtime.Gosched()
	}
}

// again returns a command that runs one test in a copy of this program that any
// user can reach, with CHILD_DIR naming a directory that any user can write to.
func again(t *testing.T, test, wrapper string) (cmd *exec.Cmd, dir string) {
	dir = t.TempDir()
	self, err := os.Executable()
	if err = errors.Join(err, os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(dir, 0o777)); err != nil {
		t.Fatal(err)
	}
	run(t, dir, fmt.Sprintf("cp %q test", self))
	cmd = shell(dir, wrapper+" ./test -test.timeout 1m -test.run '^"+test+"$'")
	cmd.Env = append(cmd.Env, "CHILD_DIR="+dir, "TMPDIR="+dir, "GOCOVERDIR="+dir)
	return cmd, dir
}

// asUser runs the rest of its line as an ordinary user, in a mount namespace
// whose /dev/fuse is a node of its own with the given mode.
func asUser(t *testing.T, mode string) string {
	testenv.Root(t)
	testenv.FUSE(t)
	testenv.Program(t, "fusermount3", "fuse3")
	testenv.Program(t, "setpriv", "util-linux")
	return `exec unshare -m sh -ec 'mkdir dev; mount -t tmpfs none dev; mknod -m ` + mode + ` dev/fuse c 10 229
		mount --bind dev/fuse /dev/fuse; touch dev/conf; test ! -e /etc/fuse.conf || mount --bind dev/conf /etc/fuse.conf
		exec setpriv --reuid 65534 --regid 65534 --clear-groups "$@"' sh`
}

func TestOrdinaryUser(t *testing.T) {
	if os.Getenv("CHILD_DIR") == "" {
		cmd, _ := again(t, t.Name(), asUser(t, "666"))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	m := newMounted(t, 1<<20)
	m.sh("echo mine >f")
	theirs := m.find(m.cut(), "f")
	theirs.UID, theirs.GID = 1, 1
	m.swap(m.edit(m.cut(), map[string]snapshot.Entry{"theirs": theirs}))
	m.expect("stat -c %u f theirs; cat theirs; (echo x >>theirs) 2>/dev/null || echo refused", "65534\n1\nmine\nrefused")
	m.unmount()
	equal(t, "mounted", isMounted(t, m.dir), false)
	_, err := Mount(m.v, m.dir, MountOptions{Name: `a,b\`, AllowOther: true})
	equal(t, fmt.Sprint(err), errors.Is(err, ErrUnavailable) && strings.Contains(err.Error(), "user_allow_other"), true)
}

func TestWithoutAccessToTheDevice(t *testing.T) {
	if os.Getenv("CHILD_DIR") == "" {
		cmd, _ := again(t, t.Name(), asUser(t, "600"))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	_, mountErr := Mount(newFixture(t, 1).v, t.TempDir(), MountOptions{})
	for _, err := range []error{Available(), mountErr} {
		equal(t, fmt.Sprint(err), errors.Is(err, ErrUnavailable) && strings.Contains(err.Error(), "chmod 666 /dev/fuse"), true)
	}
}

// hangInOwnMount leaves a thread waiting for this process's answer to an fsync.
func hangInOwnMount(t *testing.T, dir string) {
	f := newFixture(t, 1<<20)
	f.opts.Sync = func() error {
		fmt.Println("stuck")
		select {}
	}
	f.open(f.cut())
	f.check(os.Mkdir(dir, 0o755))
	_, err := Mount(f.v, dir, MountOptions{Watchdog: true})
	f.check(err)
	file, err := os.Create(filepath.Join(dir, "f"))
	f.check(err)
	f.check(file.Sync())
}

func TestWatchdog(t *testing.T) {
	if dir := os.Getenv("CHILD_DIR"); dir != "" {
		hangInOwnMount(t, filepath.Join(dir, "dead mount"))
	}
	kill := func(t *testing.T, wrapper string) (point string) {
		cmd, dir := again(t, "TestWatchdog", wrapper)
		point = filepath.Join(dir, "dead mount")
		t.Cleanup(func() { _ = ClearDead(point) })
		startUntil(t, cmd, "stuck")
		if err := cmd.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		_ = cmd.Wait() // without the watchdog, this never returns
		return point
	}
	t.Run("as another user", func(t *testing.T) { kill(t, asUser(t, "666")) })
	t.Run("with fusectl", func(t *testing.T) {
		kill(t, strings.Replace(asUser(t, "666"), "mkdir dev", "mount -t fusectl none /sys/fs/fuse/connections || true; mkdir dev", 1))
	})
	t.Run("and clear the mount", func(t *testing.T) {
		testenv.FUSE(t)
		point := kill(t, "exec")
		equal(t, "mounted after the kill", isMounted(t, point), true)
		equal(t, "error", ClearDead(point), nil)
		equal(t, "mounted after ClearDead", isMounted(t, point), false)
	})
}

func TestMountWithoutDevices(t *testing.T) {
	m := newMounted(t, 1<<20)
	m.unmount()
	var err error
	m.m, err = Mount(m.v, m.dir, MountOptions{Watchdog: true, NoDevices: true})
	m.check(err)
	var st unix.Statfs_t
	m.check(unix.Statfs(m.dir, &st))
	equal(t, "flags", st.Flags&(unix.ST_NODEV|unix.ST_NOSUID), unix.ST_NODEV|unix.ST_NOSUID)
}
