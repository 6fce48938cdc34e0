package dirwrite

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func (f *fixture) mount(dir, fsType, options string) {
	f.Helper()
	testenv.Root(f)
	disktest.Must(f, unix.Mount("test", dir, fsType, 0, options))
	f.Cleanup(func() { disktest.Must(f, unix.Unmount(dir, unix.MNT_DETACH)) })
}

func TestMountsInsideTheDirectory(t *testing.T) {
	f := newFixture(t)
	dir := f.dir("doomed/m/", "m/")
	f.mount(dir+"/doomed/m", "tmpfs", "mode=755")
	f.mount(dir+"/m", "tmpfs", "mode=755")
	disktest.Write(t, dir, "doomed/m/f=1", "m/f=old")
	if applied := f.apply(f.plan(dir, f.dir("m/f=new"))); paths(applied.Kept) != "doomed doomed/m" {
		t.Errorf("got %+v", applied)
	}
	f.holds(dir, "doomed/m/", "m/f=new")
}

func TestFullDisk(t *testing.T) {
	f := newFixture(t)
	dir := f.dir()
	f.mount(dir, "tmpfs", "size=256k,mode=700")
	disktest.Write(t, dir, "old=1", "a=old")
	plan := f.plan(dir, f.dir("a=new", "d/b="+strings.Repeat("x", 1<<20)))
	if _, err := Apply(t.Context(), f.trees, plan, ApplyOptions{}); !errors.Is(err, unix.ENOSPC) || errors.Is(err, ErrIncomplete) {
		t.Fatal(err)
	}
	f.holds(dir, "old=1", "a=old")
}

// In a container, a project's files may lie in the image, where a directory
// cannot be renamed.
func TestOverlay(t *testing.T) {
	f := newFixture(t)
	before, after := everyKind()
	dir := f.dir()
	f.mount(dir, "overlay", "lowerdir="+f.dir(before...)+",upperdir="+f.dir()+",workdir="+f.dir())
	f.apply(f.plan(dir, f.dir(after...)))
	f.holds(dir, after...)
}
