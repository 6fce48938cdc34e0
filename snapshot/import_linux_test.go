package snapshot

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestImportAcrossMounts(t *testing.T) {
	testenv.Root(t)
	testenv.FUSE(t)
	f, dir := newFixture(t), t.TempDir()
	mount := func(name, fsType, options string) {
		disktest.Write(t, dir, name+"/")
		disktest.Must(t, unix.Mount("test", dir+"/"+name, fsType, 0, options))
		t.Cleanup(func() { disktest.Must(t, unix.Unmount(dir+"/"+name, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)) })
	}
	dev, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	disktest.Must(t, err)
	// Its server is gone, so touching this mount would bring a warning.
	mount("d/a sandbox", "fuse.snapfs", fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0", dev.Fd()))
	disktest.Must(t, dev.Close())
	mount("proc", "proc", "")
	mount("one", "tmpfs", "")
	mount("two", "tmpfs", "")
	disktest.Write(t, dir, "one/f=1", "two/f=2")

	got := f.importDir(dir, ImportOptions{})
	if f.find(got.Root, "d/a sandbox").Type != TypeOpaque || f.find(got.Root, "proc").Type != TypeOpaque || got.Warnings != nil {
		t.Errorf("a mount was touched: %v", got.Warnings)
	}
	if one, two := f.find(got.Root, "one/f"), f.find(got.Root, "two/f"); one.Ino == two.Ino || string(f.read(two)) != "2" {
		t.Errorf("got %+v and %+v", one, two)
	}
	if again := f.importDir(dir, trusting(got)); again.Root != got.Root || again.Read != 0 {
		t.Errorf("again: %+v", again)
	}
}

func TestImportLeavesAccessTimes(t *testing.T) {
	f, dir := newFixture(t), t.TempDir()
	disktest.Write(t, dir, "d/f=1")
	for _, path := range []string{"/d", "/d/f"} {
		disktest.Must(t, unix.UtimesNano(dir+path, []unix.Timespec{{Sec: 1}, {Sec: 2}}))
		f.importDir(dir, ImportOptions{})
		var st unix.Stat_t
		if err := unix.Stat(dir+path, &st); err != nil || st.Atim.Sec != 1 {
			t.Errorf("%s: accessed at %d, %v", path, st.Atim.Sec, err)
		}
	}
}
