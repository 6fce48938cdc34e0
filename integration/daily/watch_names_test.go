//go:build linux

package daily

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// nameWatcher hears only of creations and deletions, and words them as +file,
// -directory/ and, for a watched thing's own end, "gone path".
type nameWatcher struct {
	t      *testing.T
	events *os.File
	paths  map[int32]string
}

func watchNames(t *testing.T, root string, watched ...string) *nameWatcher {
	t.Helper()
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	disktest.Must(t, err)
	w := &nameWatcher{t, os.NewFile(uintptr(fd), "inotify"), map[int32]string{}}
	t.Cleanup(func() { w.events.Close() })
	for _, p := range watched {
		watch, err := unix.InotifyAddWatch(fd, path.Join(root, p), unix.IN_CREATE|unix.IN_DELETE|unix.IN_DELETE_SELF)
		disktest.Must(t, err)
		w.paths[int32(watch)] = p
	}
	return w
}

// expect waits for as many events as are wanted, which must be those, in any order.
func (w *nameWatcher) expect(wanted ...string) {
	w.t.Helper()
	disktest.Must(w.t, w.events.SetReadDeadline(time.Now().Add(30*time.Second)))
	var heard []string
	for buf := make([]byte, 64<<10); len(heard) < len(wanted); {
		n, err := w.events.Read(buf)
		if err != nil {
			w.t.Fatalf("heard only %q of %q: %v", heard, wanted, err)
		}
		for in := bytes.NewBuffer(buf[:n]); in.Len() > 0; {
			var event unix.InotifyEvent
			disktest.Must(w.t, binary.Read(in, binary.NativeEndian, &event))
			name := path.Join(w.paths[event.Wd], strings.TrimRight(string(in.Next(int(event.Len))), "\x00"))
			if event.Mask&unix.IN_ISDIR != 0 {
				name += "/"
			}
			for mask, sign := range map[uint32]string{unix.IN_CREATE: "+", unix.IN_DELETE: "-", unix.IN_DELETE_SELF: "gone "} {
				if event.Mask&mask != 0 {
					heard = append(heard, sign+name)
				}
			}
		}
	}
	slices.Sort(heard)
	equal(w.t, strings.Join(heard, "\n"), slices.Sorted(slices.Values(wanted))...)
}

func TestWatchersHearCreationsAndDeletions(t *testing.T) {
	t.Parallel()
	clitest.EachUser(t, func(t *testing.T) {
		w := clitest.New(t)
		w.In(w.Source).Sh("mkdir -p src/dir; echo 1 >src/file; echo 2 >src/dir/inner; ln -s file src/link; touch src/kind")
		w.Snapfs("mount", w.Source, w.Mount)
		w = w.In(w.Mount)
		before := disktest.List(t, w.Mount, disktest.Times|disktest.Links)
		for _, back := range []string{"undo", "restore 0"} {
			w.Sh("snapfs run -- sh -c 'cd src; rm -r dir file link kind; mkdir kind newdir; echo 3 >new; echo 4 >newdir/f'")
			watcher := watchNames(t, w.Mount, "src", "src/newdir")
			// Looking at once puts the names, and their absence, in the kernel's cache.
			w.Sh("snapfs " + back + "; cat src/link src/dir/inner; test ! -e src/new; test ! -e src/newdir")
			watcher.expect("+src/dir/", "+src/file", "+src/link", "+src/kind", "-src/new", "-src/newdir/", "gone src/newdir")
		}
		disktest.Must(t, disktest.List(t, w.Mount, disktest.Times|disktest.Links).Check(before))
		contains(t, w.Snapfs("status", "--json"), `"unsaved":false`)

		watcher := watchNames(t, w.Mount, ".", "src")
		w.Sh("rm $P/src/file; touch $P/top; snapfs update")
		watcher.expect("-src/file", "+top")
	})
}

// While changes are acted out for a watcher, nobody may see the state before them,
// and a file that has been made again must stay.
func TestWatchersChangeNothing(t *testing.T) {
	t.Parallel()
	const count = 150
	w := clitest.New(t)
	var wanted []string
	for i := range count {
		disktest.Write(t, w.Source, fmt.Sprintf("back%d=1", i))
		wanted = append(wanted, fmt.Sprint("+back", i), fmt.Sprint("-lost", i))
	}
	w.Snapfs("mount", w.Source, w.Mount)
	w = w.In(w.Mount)
	change := fmt.Sprintf("rm -f back*; touch lost{0..%d}", count-1)
	w.Sh(change)
	watcher := watchNames(t, w.Mount, ".")
	w.Snapfs("restore", "0")
	heard, looked := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(looked)
		for i := 0; ; i = (i + 1) % count {
			_, back := os.Lstat(fmt.Sprint(w.Mount, "/back", i))
			_, lost := os.Lstat(fmt.Sprint(w.Mount, "/lost", i))
			if back != nil || !os.IsNotExist(lost) {
				t.Errorf("of number %d, the restored file gave %v and the deleted one %v", i, back, lost)
				return
			}
			select {
			case <-heard:
				return
			default:
			}
		}
	}()
	func() {
		defer func() { close(heard); <-looked }()
		watcher.expect(wanted...)
	}()

	w.Sh(change + "; snapfs restore 0; " + change)
	// Changes are announced in order, so the earlier ones are over after this one.
	hears(t, w.Mount, []string{"."}, func() { w.Sh("echo 1 | snapfs write last") }, "last")
	equal(t, w.Sh("ls | grep -c lost; ls | grep -v lost"), fmt.Sprint(count), "last")
}

func TestTypeScriptWatchSeesFilesComeAndGo(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "tsc", "typescript, as make test does,")
	w := clitest.New(t)
	disktest.Write(t, w.Source, "src/main.ts=export { n } from './back'\n", "src/back.ts=export const n = 1\n",
		`tsconfig.json={"compilerOptions": {"noEmit": true, "lib": ["es5"], "skipLibCheck": true, "types": []}, "files": ["src/main.ts"]}`)
	w.Snapfs("mount", w.Source, w.Mount)
	w = w.In(w.Mount)
	w.Sh("snapfs run -- rm src/back.ts")

	log, err := os.Create(w.Outside + "/log")
	disktest.Must(t, err)
	defer log.Close()
	tsc := w.Command("snapfs", "run", "--no-step", "--", "tsc", "--watch", "--preserveWatchOutput", "--pretty", "false")
	tsc.Stdout, tsc.Stderr = log, log
	disktest.Must(t, tsc.Start())
	defer func() {
		_ = tsc.Process.Signal(unix.SIGTERM)
		_ = tsc.Wait()
	}()
	reports := func(last string) {
		t.Helper()
		w.Eventually("tsc reports "+last, func() bool {
			text, _ := os.ReadFile(log.Name())
			return strings.HasSuffix(strings.TrimSpace(string(text)), last+". Watching for file changes.")
		})
	}
	reports("Found 1 error")
	// tsc says that it watches a moment before it does.
	w.Eventually("tsc watches src", func() bool {
		script := `grep -qs "^inotify.* ino:$(printf %x $(stat -c %i src)) " /dev/null`
		for _, pid := range w.Processes() {
			script += fmt.Sprintf(" /proc/%d/fdinfo/*", pid)
		}
		return w.Try("sh", "-c", script).Code == 0
	})
	w.Snapfs("restore", "0")
	reports("Found 0 errors")
	w.Snapfs("restore", "1")
	reports("Found 1 error")
}
