package fusefs

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/snapshot"
)

// awaitHeldRequest returns once a request waits for the end of a freeze.
func awaitHeldRequest(t *testing.T) {
	stacks := make([]byte, 1<<20)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "lockToChange") {
			return
		}
	}
	t.Error("no request waits")
}

func TestReadsGoOnWhileAChangeWaitsForASwap(t *testing.T) {
	for _, change := range []string{"chmod 600 d/a", "echo more >>d/a", ": >d/a", "mkdir d/new", "rm d/a", "mv d/a d/b", "ln d/a d/b"} {
		t.Run(change, func(t *testing.T) {
			m := newMounted(t, 1<<20)
			m.sh("mkdir d; echo a >d/a; echo cold >cold")
			m.reload()
			changer, reader := shell(m.dir, change), shell(m.dir, `test "$(cat cold)" = cold`)
			read := make(chan error, 1)
			swapped, err := m.v.Swap(func(present snapshot.Entry) (snapshot.Entry, error) {
				m.check(changer.Start())
				awaitHeldRequest(t)
				go func() { read <- reader.Run() }()
				select {
				case err := <-read:
					read <- err
				case <-time.After(20 * time.Second):
					t.Error("the read waits for the swap")
				}
				return present, nil
			})
			m.check(err)
			swapped.Invalidate()
			m.check(<-read)
			m.check(changer.Wait())
		})
	}
}
