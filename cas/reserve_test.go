package cas_test

import (
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/sys/vfs/memfs"
)

func TestReserveHoldsTheTail(t *testing.T) {
	const small, grown = 3 << 20, 19 << 20
	for free, wantDuring := range map[int64]int64{1 << 30: grown, 30 << 20: small} {
		m := memfs.New()
		m.SetFree(free)
		s := must(cas.Open(dir, cas.Options{FS: m}))
		wantReserve := func(when string, want int64) {
			t.Helper()
			if size := must(must(m.Open(dir + "/reserve")).Size()); size != want {
				t.Errorf("with %d bytes free, the reserve has %d %s, want %d", free, size, when, want)
			}
		}
		burst := func(from int) {
			for i := range 80 {
				must(s.Put(noise(from+i, 64<<10)))
			}
		}
		burst(0)
		wantReserve("during a burst", wantDuring)
		check(s.Sync())
		wantReserve("after it", small)

		// The disk fills at the worst moment. The reserve serves this process or the next.
		burst(100)
		m.SetFree(0)
		wantErr(t, s.Sync(), syscall.ENOSPC)
		next := must(cas.Open(dir, cas.Options{FS: m.Restart(memfs.Kill, 0)}))
		for _, s := range []*cas.Store{s, next} {
			check(s.SetRefTo("urgent", []byte("x")))
			check(s.SyncUrgently())
			check(s.Close())
		}
	}
}
