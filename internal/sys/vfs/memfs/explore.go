package memfs

import (
	"fmt"
	"sync"
	"syscall"
	"testing"
)

// A Scenario works on a filesystem on which calls may fail, and remembers what
// was acknowledged. It returns a function that reopens a restarted filesystem
// and checks that all of that is there. Whatever the scenario leaves open is as
// a killed process would leave it.
type Scenario func(m *FS) (verify func(restarted *FS))

// Explore runs a scenario on copies of start, twice for each call that it makes:
// once failing that call alone with EIO, and once crashing there, so that it and
// all later calls fail. It verifies each run after each kind of Loss. The last
// run meets no fault. It stops at the first failure and says which it was.
func Explore(tb testing.TB, start *FS, scenario Scenario) {
	tb.Helper()
	var current string
	defer func() {
		if tb.Failed() {
			tb.Logf("the fault was: %s", current)
		}
	}()
	for n := 0; ; n++ {
		for _, crash := range []bool{false, true} {
			f := &fault{fs: start.Restart(Kill, 0), at: n, crash: crash}
			f.fs.SetHook(f.hook)
			current = fmt.Sprintf("call %d, crash %t", n, crash)
			verify := scenario(f.fs)
			end, hit := f.outcome()
			for _, loss := range []Loss{Kill, Drop, Tear} {
				if tb.Failed() {
					return
				}
				current = fmt.Sprintf("call %d (%s), crash %t, then %s", n, hit, crash, loss)
				verify(end.Restart(loss, uint64(n)))
			}
			if hit == "" || tb.Failed() {
				return
			}
		}
	}
}

type fault struct {
	fs    *FS
	at    int
	crash bool

	mu     sync.Mutex
	calls  int
	hit    string
	frozen *FS // the filesystem at the moment of the crash
}

func (f *fault) hook(op, path string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls++
	if f.calls-1 == f.at {
		f.hit = op + " " + path
		if f.crash {
			f.frozen = f.fs.Restart(Kill, 0)
		}
	} else if f.frozen == nil {
		return nil
	}
	return syscall.EIO
}

// outcome returns the filesystem that the run left and the call that failed.
func (f *fault) outcome() (*FS, string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.frozen != nil {
		return f.frozen, f.hit
	}
	return f.fs, f.hit
}
