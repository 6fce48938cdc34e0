//go:build linux

package daily

import (
	"bytes"
	"encoding/binary"
	"maps"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// hears watches paths below root through inotify, does act, and waits for an
// event about each of wanted.
func hears(t *testing.T, root string, watched []string, act func(), wanted ...string) {
	t.Helper()
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	disktest.Must(t, err)
	events := os.NewFile(uintptr(fd), "inotify")
	defer events.Close()
	paths := map[int32]string{}
	for _, p := range watched {
		watch, err := unix.InotifyAddWatch(fd, path.Join(root, p), unix.IN_MODIFY|unix.IN_DELETE_SELF)
		disktest.Must(t, err)
		paths[int32(watch)] = p
	}
	act()
	missing := map[string]bool{}
	for _, p := range wanted {
		missing[p] = true
	}
	disktest.Must(t, events.SetReadDeadline(time.Now().Add(20*time.Second)))
	for buf := make([]byte, 64<<10); len(missing) > 0; {
		n, err := events.Read(buf)
		if err != nil {
			t.Fatalf("no event for %v: %v", missing, err)
		}
		for in := bytes.NewBuffer(buf[:n]); in.Len() > 0; {
			var event unix.InotifyEvent
			disktest.Must(t, binary.Read(in, binary.NativeEndian, &event))
			delete(missing, path.Join(paths[event.Wd], strings.TrimRight(string(in.Next(int(event.Len))), "\x00")))
		}
	}
}

func TestWatchersNotice(t *testing.T) {
	t.Parallel()
	clitest.EachUser(t, func(t *testing.T) {
		w := clitest.New(t)
		disktest.Write(t, w.Source, "src/changed=1\n", "src/deleted=1\n", "src/unread=1\n", "lib/kept=1\n")
		w.InitRepo(w.Source)
		w.Snapfs("mount", w.Source, w.Mount)
		w = w.In(w.Mount)
		sh := func(script string) func() { return func() { w.Sh(script) } }
		dirs := []string{".", "src", "lib"}
		hears(t, w.Mount, dirs, sh("echo 1 | snapfs write src/unread"), "src/unread")
		w.Snapfs("checkpoint", "--tag", "start")
		const times = `find . -printf '%p %T@ %C@ %s\n' | sort`
		before := w.Sh(times)

		const edit = "snapfs run -- sh -c 'echo 2 >src/changed; rm src/deleted; touch lib/added'"
		for _, back := range []string{"undo", "rollback", "restore start src lib", "restore start"} {
			w.Sh(edit)
			hears(t, w.Mount, dirs, sh("snapfs "+back), "src/changed", "src/deleted", "lib")
		}
		w.Sh(edit)
		hears(t, w.Mount, []string{"src/changed", "lib/added"}, sh("snapfs restore start"), "src/changed", "lib/added")
		w.Sh(edit)
		c := connect(t, w)
		hears(t, w.Mount, dirs, func() { c.call("restore", fields{"revision": "start"}) }, "src/changed", "src/deleted", "lib")

		equal(t, w.Sh(times), before)
		contains(t, w.Snapfs("status", "--json"), `"unsaved":false`)
		hears(t, w.Mount, dirs, sh("echo 3 >$P/lib/kept; snapfs update"), "lib/kept")
	})
}

func TestWatchersNoticeALinkedRunner(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	disktest.Write(t, w.Source, "a=1\n")
	store, err := snapfs.Open(w.Store, snapfs.Options{})
	disktest.Must(t, err)
	defer func() { disktest.Must(t, store.Close()) }()
	sandbox, err := store.CreateSandbox(t.Context(), "p", w.Source, "snapshot", snapfs.CreateOptions{Dir: w.Mount})
	disktest.Must(t, err)
	w.Sh("echo 2 >$M/a")
	listed := disktest.List(t, w.Source, disktest.Times)
	hears(t, w.Mount, []string{"."}, func() {
		_, err := sandbox.Rollback(t.Context())
		disktest.Must(t, err)
	}, "a")
	if now := disktest.List(t, w.Mount, disktest.Times); !maps.Equal(now, listed) {
		t.Fatalf("got %v, want %v", now, listed)
	}
}
