package realdir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/dirwatch"
	"github.com/snapfs-go/snapfs/internal/sys/dirwrite"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/fsmodel"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// watched is a source that is imported through watches, by a clock of the test's.
type watched struct {
	*fixture
	filter  record.Filter
	outside string
	ahead   time.Duration
}

var withoutIgnored = record.Filter{Exclude: []api.Text{record.IgnoredDirsMark}}

func newWatched(t *testing.T, limit int, files ...string) *watched {
	x := &watched{fixture: newFixture(t, files...), outside: t.TempDir()}
	x.host.Watcher = dirwatch.New(limit)
	t.Cleanup(x.host.Watcher.Close)
	x.Dirs = New(x.storeDir, x.store, x.trees, x.host)
	x.Watches.now = func() time.Time { return time.Now().Add(x.ahead) }
	return x
}

// rest waits until an import trusts the times of all that has been written.
func rest() { time.Sleep(25 * time.Millisecond) }

func (x *watched) path(rel string) string { return filepath.Join(x.source, rel) }

func (x *watched) imported() snapshot.Imported {
	x.t.Helper()
	l, err := x.Lock(x.t.Context(), x.source)
	disktest.Must(x.t, err)
	defer l.Unlock()
	got, err := l.importReal(x.t.Context(), x.filter)
	disktest.Must(x.t, err)
	return got
}

// settled imports the source at rest, after which nothing waits to be looked at.
func (x *watched) settled() snapshot.Imported {
	x.t.Helper()
	rest()
	return x.check("at rest")
}

// check imports the source, and compares that with reading all of it afresh.
func (x *watched) check(when string) snapshot.Imported {
	x.t.Helper()
	got := x.imported()
	skip := x.Skip(x.source, x.filter)
	if x.filter.SkipsIgnoredDirs() {
		skip = orIgnoredDirs(skip, (*watch)(nil).ignoredDirs(x.source))
	}
	want, err := x.trees.Import(x.t.Context(), x.source, snapshot.ImportOptions{Skip: skip})
	disktest.Must(x.t, err)
	if got.Root != want.Root {
		x.t.Fatalf("%s, the import differs from a walk at %s", when, x.firstDifference("", got.Root, want.Root))
	}
	if !slices.Equal(got.DotGits, want.DotGits) || !slices.Equal(got.Warnings, want.Warnings) {
		x.t.Fatalf("%s, the import has %q and %v, and a walk %q and %v", when, got.DotGits, got.Warnings, want.DotGits, want.Warnings)
	}
	return got
}

func (x *watched) firstDifference(path string, got, want snapshot.Entry) string {
	text := fmt.Sprintf("%q:\n%+v\n%+v", path, got, want)
	if got.IsDir() && want.IsDir() {
		_ = x.trees.DiffDir(got, want, func(a, b snapshot.Entry) error {
			text = x.firstDifference(snapshot.Join(path, a.Name), a, b)
			return fs.SkipAll
		})
	}
	return text
}

func (x *watched) state() api.Watch { return x.Watches.Describe(x.source)[0] }

func (x *watched) git(args ...string) {
	x.t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir = x.source
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + x.outside, "GIT_CONFIG_NOSYSTEM=1"}
	if out, err := cmd.CombinedOutput(); err != nil {
		x.t.Fatalf("git %v: %v: %s", args, err, out)
	}
}

// overflow makes the kernel drop the event of a write to the file lost. A shell stops
// this process, so that it takes no events, and continues it when the queue is full.
func (x *watched) overflow(lost string) {
	x.t.Helper()
	text, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	disktest.Must(x.t, err)
	// Equal events in a row count as one, so two files take turns.
	const script = `kill -STOP $PPID; trap 'kill -CONT $PPID' EXIT
		while grep -q '^State:.[^T]' /proc/$PPID/task/*/status; do :; done
		exec 3>>flood1 4>>flood2; i=0
		while [ $i -le $(($1 / 2)) ]; do echo >&3; echo >&4; i=$((i + 1)); done
		echo lost >>"$2"`
	cmd := exec.Command("sh", "-c", script, "sh", strings.TrimSpace(string(text)), lost)
	cmd.Dir = x.source
	if out, err := cmd.CombinedOutput(); err != nil {
		x.t.Fatalf("%v: %s", err, out)
	}
}

// changer makes random changes. Most names collide, so many changes fail, which is fine.
type changer struct {
	*watched
	random *rand.Rand
	serial int
}

// pick returns a random directory, or regular file, outside .git. It is "" if there is none.
func (c *changer) pick(root string, dir bool) string {
	var paths []string
	_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.Name() == ".git" && filepath.Dir(path) == c.source {
			return fs.SkipDir
		}
		if dir && d.IsDir() || !dir && d.Type().IsRegular() {
			paths = append(paths, path)
		}
		return nil
	})
	if len(paths) == 0 {
		return ""
	}
	return paths[c.random.IntN(len(paths))]
}

func (c *changer) file() string { return c.pick(c.source, false) }

func (c *changer) subdir(root string) string {
	if dir := c.pick(root, true); dir != root {
		return dir
	}
	return ""
}

func (c *changer) name() string {
	return filepath.Join(c.pick(c.source, true), string(rune('a'+c.random.IntN(6))))
}

func (c *changer) outsideName() string {
	c.serial++
	return filepath.Join(c.outside, strconv.Itoa(c.serial))
}

func (c *changer) text() []byte { return fmt.Appendf(nil, "%08x", c.random.Uint32()) }

// mapped stores through a mapping of a file, which stays until unmap is called.
func (c *changer) mapped(path string) (unmap func()) {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return func() {}
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || info.Size() < 8 {
		return func() {}
	}
	data, err := unix.Mmap(int(f.Fd()), 0, 8, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	disktest.Must(c.t, err)
	disktest.Must(c.t, fsmodel.CopyMapped(data, c.text()))
	return func() { disktest.Must(c.t, unix.Munmap(data)) }
}

// reported makes a change that the very next import must have.
func (c *changer) reported() {
	rules := []string{"a/\n", "b/\n!c/\n", "*/\n!a/\n", "/d/\ne\n", ""}
	rule := func() []byte { return []byte(rules[c.random.IntN(len(rules))]) }
	changes := []func(){
		func() { _ = os.WriteFile(c.name(), c.text(), 0o644) },
		func() { _ = os.WriteFile(c.name(), c.text(), 0o644) },
		func() { _ = os.WriteFile(c.file(), c.text(), 0o644) },
		func() { _ = os.Mkdir(c.name(), 0o755) },
		func() {
			deep := filepath.Join(c.name(), "a", "b")
			_ = os.MkdirAll(deep, 0o755)
			_ = os.WriteFile(filepath.Join(deep, "f"), c.text(), 0o644)
		},
		func() { _ = os.Remove(c.file()) },
		func() { _ = os.Truncate(c.file(), c.random.Int64N(20)) },
		func() { _ = os.Chmod(c.file(), 0o600|fs.FileMode(c.random.IntN(0o100))) },
		func() { _ = os.Chmod(c.pick(c.source, true), 0o700|fs.FileMode(c.random.IntN(0o100))) },
		func() { _ = os.Chtimes(c.name(), time.Time{}, time.Unix(c.random.Int64N(1e9), 0)) },
		func() { _ = unix.Lsetxattr(c.name(), "user.note", c.text(), 0) },
		func() { _ = os.Symlink(string(c.text()), c.name()) },
		func() { _ = syscall.Rename(c.file(), c.name()) },
		func() { _ = syscall.Rename(c.subdir(c.source), c.name()) },
		func() {
			_ = unix.Renameat2(unix.AT_FDCWD, c.subdir(c.source), unix.AT_FDCWD, c.name(), unix.RENAME_EXCHANGE)
		},
		func() { _ = syscall.Rename(c.subdir(c.source), c.outsideName()) },
		func() { _ = syscall.Rename(c.subdir(c.outside), c.name()) },
		func() {
			// The new directory is likely to get the old one's inode number.
			if dir := c.subdir(c.source); dir != "" && os.RemoveAll(dir) == nil && os.Mkdir(dir, 0o755) == nil {
				_ = os.WriteFile(filepath.Join(dir, "f"), c.text(), 0o644)
			}
		},
		// This reaches files that were moved out, and links that an import has seen.
		func() { _ = os.WriteFile(c.pick(c.outside, false), c.text(), 0o644) },
		func() {
			link := c.name()
			_ = os.Link(c.file(), link)
			// A link in an ignored directory is as good as one outside.
			if rel, _ := filepath.Rel(c.source, link); !c.find(c.imported().Root, rel).Exists() {
				c.sweep()
			}
			c.check("after a link")
		},
		func() {
			_ = os.Link(c.pick(c.outside, false), c.name())
			c.check("after a link from outside")
		},
		func() { c.mapped(c.file())() },
		func() { _ = os.WriteFile(filepath.Join(c.pick(c.source, true), ".gitignore"), rule(), 0o644) },
		func() { _ = os.WriteFile(c.path(".git/info/exclude"), rule(), 0o644) },
		func() { _ = os.Mkdir(filepath.Join(c.pick(c.source, true), ".git"), 0o755) },
	}
	changes[c.random.IntN(len(changes))]()
}

// unreported makes a change of which the kernel says nothing, and lets the bound pass.
func (c *changer) unreported() string {
	c.settled()
	if link := c.outsideName(); c.random.IntN(2) == 0 && os.Link(c.file(), link) == nil {
		disktest.Must(c.t, os.WriteFile(link, c.text(), 0o644))
	} else {
		defer c.mapped(c.file())()
	}
	if c.random.IntN(2) == 0 {
		c.ahead += lateBound + time.Second
		c.check("past the bound")
		// The walk went by the real clock.
		c.ahead = 0
		return "a late change"
	}
	c.sweep()
	c.check("after a sweep")
	return "a sweep"
}

// sweep lets the time pass after which a sweep is due, and then puts the clock back.
func (x *watched) sweep() {
	x.ahead = sweepEvery
	x.Watches.tend(x.t.Context())
	x.ahead = 0
	for _, w := range x.Watches.byRef {
		w.swept, w.rested = time.Time{}, time.Time{}
	}
}

func TestEachWatchedImportEqualsAWalk(t *testing.T) {
	testenv.Program(t, "git", "git")
	seeds := 6
	if n, err := strconv.Atoi(os.Getenv("SNAPFS_WATCH_SEEDS")); err == nil {
		seeds = n
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			limit := []int{0, 0, 12}[seed%3]
			x := newWatched(t, limit, "a/a/f=12345678", "a/b/f=2", "b/c/d/f=3", "c/f=4", "d/e/f=5", "keep/f=6")
			if seed%2 == 1 {
				x.filter = withoutIgnored
			}
			x.git("init", "--quiet", "--template=")
			disktest.Write(t, x.source, ".git/info/exclude=")
			c := &changer{watched: x, random: rand.New(rand.NewPCG(uint64(seed), 14))}
			partial := 0
			for round := range 60 {
				for range c.random.IntN(5) {
					c.reported()
				}
				after := "changes"
				switch n := c.random.IntN(20); {
				case round == 30:
					disktest.Write(t, x.source, "lost=")
					x.settled()
					x.overflow("lost")
					x.check("after an overflow")
					// With few watches the flood may go unheard, and ignore rules may give an earlier reason.
					if !x.state().Overflowed && limit == 0 && !x.filter.SkipsIgnoredDirs() {
						t.Errorf("after an overflow the state is %+v", x.state())
					}
				case n < 2:
					after = c.unreported()
				case n == 2:
					rel, _ := filepath.Rel(x.source, cmp.Or(c.file(), x.path("f")))
					x.git("update-index", "--add", "--replace", "--cacheinfo", "100644,"+strings.Repeat("1", 40)+","+strings.ReplaceAll(rel, ".git/", ""))
				case n == 3:
					x.git("read-tree", "--empty")
				case n < 14:
					// Otherwise recent files would be looked at again, reported or not.
					rest()
				}
				if x.check(fmt.Sprintf("in round %d, after %s", round, after)).Partial {
					partial++
				}
				held, most := x.host.Watcher.Usage()
				if held > most || held > x.state().Watched {
					t.Fatalf("%d watches are held of %d, and the state is %+v", held, most, x.state())
				}
			}
			if partial == 0 {
				t.Error("no import used the watches")
			}
		})
	}
}

func TestAnImportLooksOnlyAtWhatChanged(t *testing.T) {
	testenv.Program(t, "git", "git")
	x := newWatched(t, 0, "a/f=1", "a/g=2", "b/c/f=3", "build/f=4", ".gitignore=build/")
	x.filter = withoutIgnored
	x.git("init", "--quiet")
	x.git("add", ".")
	x.settled()
	disktest.Write(t, x.source, "b/c/f=new", "build/f=new")
	// A new index must not cost a walk either.
	x.git("add", "b")
	x.settled()
	disktest.Write(t, x.source, "a/f=new")
	w := x.Watches.byRef[CacheRef(x.source, x.filter)]
	var seen []string
	rest()
	_, err := x.trees.Import(t.Context(), x.source, snapshot.ImportOptions{
		Previous: w.basis.root, PreviousTime: time.Now(), Watcher: w.tree,
		Skip: func(path string, _ bool) bool {
			seen = append(seen, path)
			return false
		},
	})
	disktest.Must(t, err)
	if st := x.state(); !slices.Equal(seen, []string{"a", "a/f"}) || st.WalkReason != "watching began" || st.Unwatched > 0 {
		t.Errorf("the import looked at %q, and the state is %+v", seen, st)
	}
}

func TestTooFewWatchesAreNamed(t *testing.T) {
	x := newWatched(t, 2, "a/f=1", "b/f=2", "c/f=3")
	x.settled()
	disktest.Write(t, x.source, "a/f=4", "b/f=5", "c/f=6")
	x.check("after edits")
	st := x.state()
	if st.Watched != 2 || st.Unwatched != 2 || !strings.Contains(st.Problem, "at most 2") || !strings.Contains(st.Fix, "max_user_watches") {
		t.Errorf("the state is %+v", st)
	}
}

func TestAReplacedRootIsWalked(t *testing.T) {
	x := newWatched(t, 0, "a/f=1")
	x.settled()
	disktest.Must(t, os.Rename(x.source, x.outside+"/old"))
	disktest.Write(t, x.source, "a/g=2")
	x.settled()
	disktest.Write(t, x.source, "a/g=3")
	x.check("after an edit")
}

func TestAFailedImportLosesNoChange(t *testing.T) {
	x := newWatched(t, 0, "a/f=1")
	x.settled()
	disktest.Write(t, x.source, "a/f=2")
	l, err := x.Lock(t.Context(), x.source)
	disktest.Must(t, err)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := l.Import(ended, x.filter); err == nil {
		t.Error("a cancelled import succeeded")
	}
	l.Unlock()
	x.check("after a failure")
}

func TestMountsThatComeAndGoAreSeen(t *testing.T) {
	x := newWatched(t, 0, "a/b/f=1")
	disktest.Write(t, x.outside, "g=2")
	x.settled()
	err := unix.Mount(x.outside, x.path("a/b"), "", unix.MS_BIND, "")
	testenv.Need(t, err == nil, fmt.Sprintf("run as root, who can mount: %v", err))
	unmount := func() { _ = unix.Unmount(x.path("a/b"), unix.MNT_DETACH) }
	t.Cleanup(unmount)
	x.settled()
	disktest.Write(t, x.outside, "g=3")
	x.settled()
	unmount()
	x.check("after the unmount")
}

// Git goes on while an import reads, so the objects must be as of after the refs.
func TestAWatchedImportHasTheObjectsOfItsRefs(t *testing.T) {
	x := newWatched(t, 0, ".git/HEAD=ref: refs/heads/main\n", ".git/refs/heads/main=old", ".git/objects/ab/old=1")
	root := x.settled().Root
	disktest.Write(t, x.source, ".git/refs/heads/main=older")
	w := x.Watches.byRef[CacheRef(x.source, x.filter)]
	got, err := x.trees.Import(t.Context(), x.source, snapshot.ImportOptions{
		Previous: root, Watcher: w.tree,
		Skip: func(path string, _ bool) bool {
			if path == ".git/refs" {
				disktest.Write(t, x.source, ".git/objects/ab/new=2", ".git/refs/heads/main=new")
			}
			return false
		},
	})
	disktest.Must(t, err)
	if !got.Partial || !x.find(got.Root, ".git/objects/ab/new").Exists() {
		t.Errorf("the import lacks the new object, or walked: %+v", got)
	}
}

func TestALateChangeIsNeverOverwritten(t *testing.T) {
	for name, wanted := range map[string]func(*watched, snapshot.Entry) map[string]snapshot.Entry{
		"replaced": func(x *watched, from snapshot.Entry) map[string]snapshot.Entry {
			return map[string]snapshot.Entry{"d/f": x.find(from, "other")}
		},
		"deleted": func(*watched, snapshot.Entry) map[string]snapshot.Entry { return map[string]snapshot.Entry{"d": {}} },
	} {
		t.Run(name, func(t *testing.T) {
			x := newWatched(t, 0, "d/f=old", "other=theirs")
			before := x.settled().Root
			disktest.Must(t, os.Link(x.path("d/f"), x.outside+"/f"))
			disktest.Must(t, os.WriteFile(x.outside+"/f", []byte("new"), 0o644))
			l, err := x.Lock(t.Context(), x.source)
			disktest.Must(t, err)
			from, err := l.Import(t.Context(), x.filter)
			if err != nil || from != before {
				t.Fatalf("the change was not late: %v", err)
			}
			err = l.Land(t.Context(), x.rec, record.Landing{From: from, To: x.edit(from, wanted(x, from))}, x.rec.Head())
			l.Unlock()
			if !errors.Is(err, dirwrite.ErrMoved) {
				t.Errorf("the landing gave %v", err)
			}
			holds(t, x.source, "d/f=new", "other=theirs")
			x.check("after the landing")
		})
	}
}

func TestWatchesLastHalfAnHour(t *testing.T) {
	x := newWatched(t, 0, "a/f=1")
	x.imported()
	if x.Watches.Needed() {
		t.Error("the watches are needed without a hook")
	}
	x.Watches.NoteHook()
	for _, c := range []struct {
		ahead time.Duration
		want  bool
	}{{29 * time.Minute, true}, {31 * time.Minute, false}} {
		x.ahead = c.ahead
		x.Watches.tend(t.Context())
		if held, _ := x.host.Watcher.Usage(); x.Watches.Needed() != c.want || held > 0 != c.want {
			t.Errorf("after %v, %d watches are held, and needed: %t", c.ahead, held, x.Watches.Needed())
		}
	}
}

func TestTheLargestIgnoredDirectoriesAreNamed(t *testing.T) {
	big := strings.Repeat("x", 1<<20)
	x := newFixture(t, ".gitignore=node_modules/\nout*/\ntiny/", "src/f="+big, "web/node_modules/a/f="+big+big, "out[1]/f="+big+big+big, "tiny/f=1")
	var notes []string
	ctx := notify.To(t.Context(), notify.Listener{Note: func(text string) { notes = append(notes, text) }})
	noteLargestIgnored(ctx, x.trees, x.source, x.tree(x.source, record.Filter{}))
	want := "ignores:\n  out[1]: 1 file, 3.0 MiB\n  web/node_modules: 1 file, 2.0 MiB\nA sandbox"
	if len(notes) != 1 || !strings.Contains(notes[0], want) || !strings.HasSuffix(notes[0], `--exclude "/out\\[1]/"`) {
		t.Errorf("the notes are %q", notes)
	}
}

// An import that has read the old rules goes on with them, so the next must make up for it.
func TestIgnoreRulesThatChangeDuringAnImportAreApplied(t *testing.T) {
	x := newWatched(t, 0, "web/.gitignore=out/", "web/app/f=1", "web/app/out/f=2")
	x.filter = withoutIgnored
	x.settled()
	disktest.Write(t, x.source, "web/app/f=new")
	w := x.Watches.byRef[CacheRef(x.source, x.filter)]
	ignored := w.ignoredDirs(x.source)
	_, err := x.trees.Import(t.Context(), x.source, snapshot.ImportOptions{
		Previous: w.basis.root, Watcher: w.tree,
		Skip: orIgnoredDirs(nil, func(path string) bool {
			defer func() {
				if path == "web/app" {
					disktest.Write(t, x.source, "web/.gitignore=")
					w.tree.Fence()
				}
			}()
			return ignored(path)
		}),
	})
	disktest.Must(t, err)
	x.settled()
}

func TestASandboxThatGoesDuringAnImportIsNotLeftOutForGood(t *testing.T) {
	x := newWatched(t, 0, "sandbox/f=1")
	places := []string{x.path("sandbox")}
	x.host.Places = func() (now []string) {
		now, places = places, nil
		return now
	}
	rest()
	x.imported()
	x.settled()
}
