package fusefs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/snapshot"
)

// likeDisk runs a script in a plain directory and in a mount, and expects the
// same output and the same files, before and after they are stored.
func likeDisk(t *testing.T, script string) {
	m, disk := newMounted(t, 1<<20), t.TempDir()
	m.check(os.Chmod(filepath.Dir(disk), 0o755))
	m.check(os.Chmod(filepath.Dir(m.dir), 0o755))
	m.check(os.Chmod(disk, 0o755))
	m.expect(script, run(t, disk, script))
	const detail = disktest.Links | disktest.LinkCounts | disktest.SystemXattrs | disktest.Owners
	m.check(disktest.Compare(disk, m.dir, detail))
	m.reload()
	m.check(disktest.Compare(disk, m.dir, detail))
}

const asNobody = `nobody() { setpriv --reuid 65534 --regid 65534 --clear-groups sh -c "$1" 2>/dev/null && echo yes || echo no; }; `

func TestACLs(t *testing.T) {
	testenv.Root(t)
	testenv.Program(t, "setfacl", "acl")
	testenv.Program(t, "setpriv", "util-linux")
	likeDisk(t, asNobody+`
		echo x >f; chmod 600 f; nobody 'cat f'
		setfacl -m u:65534:rw f; nobody 'cat f'; stat -c %a f
		cp -a f copy; chmod 640 f; nobody 'echo y >>f'; getfacl -n f copy
		cp -a f plain; setfacl -b plain; touch minimal; setfacl -m o::rwx minimal
		mkdir d; setfacl -d -m g:65534:rwx,o::- d
		(umask 077; touch d/f; mkdir d/sub; mkfifo d/p; ln -s f d/l); nobody 'echo z >d/f'
		tar --acls -cf - d | (mkdir t; tar --acls -xf - -C t); setfacl -k d; touch d/later`)
}

func TestPrivilegesAreDropped(t *testing.T) {
	testenv.Root(t)
	testenv.Program(t, "setpriv", "util-linux")
	testenv.Program(t, "setfattr", "attr")
	likeDisk(t, asNobody+`
		for f in write truncate allocate copy chown root; do echo x >$f; chmod 6777 $f; done
		nobody 'echo y >>write; truncate -s 1 truncate; fallocate -l 9 allocate; cp root copy'
		chown 1 chown; echo y >>root
		for f in capable incapable; do
			touch $f; setfattr -n security.capability -v 0x0100000200200000000000000000000000000000 $f
		done
		echo x >>incapable; getfattr -m security.capability capable incapable
		mkdir shared; chown :7 shared; chmod 2777 shared; nobody 'touch shared/f; mkdir shared/d'`)
}

func TestEveryTypeOfFile(t *testing.T) {
	testenv.Root(t)
	testenv.Program(t, "flock", "util-linux")
	likeDisk(t, `
		mknod zero c 1 5; head -c 3 zero | wc -c; mknod wide b 300 70000
		mkfifo pipe; echo through >pipe & cat pipe
		cp /bin/sh shell; ./shell -c 'echo ran'
		touch lock; flock lock flock -n lock true || echo locked
		exec 3<>t; rm t; echo open >&3; cat /proc/self/fd/3
		touch -d @0 lock; touch -m -d @-5.25 lock; stat -c %.2Y lock
		mkdir -p d/a d/b; mv d/a .; stat -c %h d | sed 's/^1$/3/'`)
}

func TestOddNames(t *testing.T) {
	m := newMounted(t, 1<<20)
	for _, name := range disktest.OddNames() {
		m.check(os.WriteFile(m.path(name), []byte(name), 0o644))
	}
	root := m.cut()
	for _, name := range disktest.OddNames() {
		equal(t, "content", m.stored(root, name), name)
	}
}

func expectErrno(t *testing.T, what string, err error, want syscall.Errno) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func TestLimits(t *testing.T) {
	m := newMounted(t, 1<<20)
	expectErrno(t, "a long name", os.Mkdir(m.path(strings.Repeat("n", 256)), 0o755), syscall.ENAMETOOLONG)
	m.check(os.Symlink(strings.Repeat("t", snapshot.MaxTarget), m.path("l")))

	f, err := os.Create(m.path("f"))
	m.check(err)
	defer f.Close()
	_, err = f.WriteAt([]byte("end"), snapshot.MaxSize-3)
	m.check(err)
	_, err = f.WriteAt([]byte("x"), snapshot.MaxSize)
	expectErrno(t, "a write past the limit", err, syscall.EFBIG)
	expectErrno(t, "a size past the limit", f.Truncate(snapshot.MaxSize+1), syscall.EFBIG)
	for range 2 {
		data, err := f.Seek(0, unix.SEEK_DATA)
		m.check(err)
		equal(t, "the first data", data, snapshot.MaxSize-blockSize)
		equal(t, "stored blocks", m.find(m.cut(), "f").Blocks, 1)
	}
	m.check(unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, snapshot.MaxSize))
	equal(t, "blocks after a punch", m.find(m.cut(), "f").Blocks, 0)

	expectErrno(t, "an unknown namespace", unix.Setxattr(m.path("f"), "odd.k", nil, 0), syscall.EOPNOTSUPP)
	for i := 0; err == nil || i == 0; i++ {
		err = unix.Setxattr(m.path("f"), fmt.Sprint("user.", i), make([]byte, 64<<10), 0)
	}
	expectErrno(t, "too many attributes", err, syscall.ENOSPC)
	_, err = unix.Getxattr(m.path("f"), "user.0", make([]byte, 1))
	expectErrno(t, "a short buffer", err, syscall.ERANGE)
	m.cut()

	var ours, disk unix.Statfs_t
	m.check(errors.Join(unix.Statfs(m.dir, &ours), unix.Statfs(m.opts.StatDir, &disk)))
	equal(t, "blocks in statfs", ours.Blocks, disk.Blocks)
}

func TestWhiteout(t *testing.T) {
	testenv.Root(t)
	m := newMounted(t, 1<<20)
	m.sh("echo x >a")
	m.check(unix.Renameat2(unix.AT_FDCWD, m.path("a"), unix.AT_FDCWD, m.path("b"), unix.RENAME_WHITEOUT))
	m.expect("stat -c '%F %t:%T' a; cat b", "character special file 0:0\nx")
}

func TestSwapUnderARunningShell(t *testing.T) {
	m := newMounted(t, 1<<20)
	m.sh("mkdir d; echo old >d/f; echo back >d/removed")
	root := m.cut()
	m.sh("echo new >d/f; rm d/removed; touch d/added")
	next := m.start("cd d; exec 3<f; ls; test ! -e removed; echo ready; read _; /bin/pwd -P >/dev/null; ls; cat f removed - <&3", "ready")
	m.swap(root)
	equal(t, "what the shell saw", next(), "f\nremoved\nold\nback\nnew\n")
}

// Between a swap and its Invalidate the kernel has old files under their names.
// It must not carry one of them to a name that nobody will invalidate.
func TestRenameBeforeInvalidate(t *testing.T) {
	m := newMounted(t, 1<<20)
	m.sh("echo old >a; echo kept >c")
	root := m.cut()
	m.sh("echo new >a; rm c; test ! -e c")
	swapped, err := m.v.Swap(func(snapshot.Entry) (snapshot.Entry, error) { return root, nil })
	m.check(err)
	m.sh("mv a b; echo more >>c")
	swapped.Invalidate()
	m.expect("ls; cat b c", "b\nc\nold\nkept\nmore")
}

func TestAPanicFailsOneRequest(t *testing.T) {
	m := newMounted(t, 1<<20)
	m.sh("mkdir d; echo x >d/f")
	m.reload()
	hook := func(cas.Hash) error { panic("an expected panic") }
	m.objects.onRead.Store(&hook)
	_, err := os.Stat(m.path("d"))
	expectErrno(t, "stat", err, syscall.EIO)
	m.objects.onRead.Store(nil)
	m.expect("cat d/f", "x")
}

func TestFsyncReportsTheOwnersError(t *testing.T) {
	m := newMounted(t, 1<<20)
	f, err := os.Create(m.path("f"))
	m.check(err)
	defer f.Close()
	for cause, want := range map[error]syscall.Errno{syscall.ENOSPC: syscall.ENOSPC, syscall.ENOSYS: syscall.EIO} {
		m.failPuts(cause)
		expectErrno(t, "fsync", f.Sync(), want)
	}
	m.failPuts(nil)
	m.check(f.Sync())
}

// After a long run of requests from one thread, the reader answers its fsync itself.
func TestOthersAreServedDuringASlowFsync(t *testing.T) {
	m := newMounted(t, 1<<20)
	m.unmount()
	m.opts.Sync = func() error { return shell(m.dir, "timeout 60 mkdir meanwhile").Run() }
	m.open(m.cut())
	m.mount()
	m.sh("dd if=/dev/zero of=f bs=1 count=100 conv=fsync")
	m.expect("ls", "f\nmeanwhile")
}
