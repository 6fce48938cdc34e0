package cas_test

import (
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestRealFullDisk(t *testing.T) {
	alone(t)
	path := t.TempDir()
	testenv.Need(t, syscall.Mount("tmpfs", path, "tmpfs", 0, "size=40m") == nil, "run the tests as root")
	t.Cleanup(func() { check(syscall.Unmount(path, syscall.MNT_DETACH)) })
	s := castest.OpenAt(t, path, cas.Options{})
	var err error
	for i := 0; err == nil; i++ { // one pack, of which half will stay
		name := string(rune('a'+i%2)) + cas.Sum(noise(i, 8)).String()
		err = save(s, name, noise(i, 64<<10))
	}
	wantErr(t, err, syscall.ENOSPC)
	wantErr(t, s.Close(), syscall.ENOSPC)

	s = castest.OpenAt(t, path, cas.Options{})
	for name := range s.Refs("a") {
		check(s.DeleteRef(name))
	}
	check(s.Sync())
	if freed := must(s.Collect(t.Context(), lists(s))); freed.Bytes < 15<<20 {
		t.Errorf("freed %+v, want about 16 MiB", freed)
	}
	check(save(s, "more", noise(-1, 4<<20)))
	wantWhole(t, s)
}
