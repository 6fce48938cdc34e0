package cas_test

import (
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/sys/vfs/memfs"
)

// A long write is synced behind the writer's back, so no caller sees that sync fail.
func TestFaultsInTheBackgroundSync(t *testing.T) {
	var long [][]byte
	for i := range 38 {
		long = append(long, noise(i, 256<<10))
	}
	for _, op := range []string{"nothing", "FileSync", "WriteAt"} {
		t.Run("failing "+op, func(t *testing.T) {
			m := memfs.New()
			l := newLedger(open(t, m, 0))
			l.set("a", blob(1))
			l.sync()
			cutPower := func() {
				t.Helper()
				for _, loss := range []memfs.Loss{memfs.Drop, memfs.Tear} {
					l.verify(t, m.Restart(loss, 1))
				}
			}

			begun, goOn := make(chan struct{}), make(chan struct{})
			var first sync.Once
			var armed atomic.Bool
			m.SetHook(func(o, _ string) error {
				if o == "FileSync" {
					first.Do(func() { close(begun); <-goOn; armed.Store(true) })
				}
				if o == op && armed.Swap(false) {
					return syscall.EIO
				}
				return nil
			})
			l.set("b", long[:34]...)
			<-begun
			l.set("c", long[34:]...) // the writer goes on while the sync hangs
			if op == "nothing" {
				cutPower()
			}

			close(goOn)
			check(l.s.Sync())
			l.acknowledge()
			if len(l.s.Refs("")) != 3 || op != "nothing" && armed.Load() {
				t.Fatalf("the refs are %v, and the fault is still to come: %t", l.s.Refs(""), armed.Load())
			}
			cutPower()
		})
	}
}
