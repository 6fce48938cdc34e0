package dirwrite

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/snapshot"
)

// A change with every kind of step.
func everyKind() (before, after []string) {
	return []string{
			"edit=old", "edit@k:v", "gone=1", "mode=m", "todir->elsewhere", "tofile/f=2", "old/ro/f=3", "old/ro@k:v", "old/ro:555",
			"open/f=4", "open:555", "shut/f=5", "shut@a:1", "stays=6",
		}, []string{
			"edit=new", "edit@k:v", "mode=m", "mode:755", "todir/f=7", "tofile=8", "new/ro/f=9", "new/twin<-new/ro/f", "twin<-new/ro/f",
			"new/ro:555", "open/f->x", "shut/g=5", "shut@b:2", "shut:500", "stays=6",
		}
}

// quick moves a test's files into memory, if it can: they are synced thousands
// of times, and what reaches the disk is not what is tested.
func quick(t *testing.T) {
	dir, err := os.MkdirTemp("/dev/shm", "disk") //nolint:usetesting // t.TempDir cannot choose the filesystem
	if err != nil {
		return
	}
	t.Cleanup(func() { disktest.Must(t, os.RemoveAll(dir)) })
	if unix.Setxattr(dir, "user.probe", nil, 0) == nil {
		t.Setenv("TMPDIR", dir)
	}
}

func eachMode(t *testing.T, fn func(f *fixture, exact, plain bool)) {
	disktest.EachUser(t, func(t *testing.T) {
		quick(t)
		f := newFixture(t)
		fn(f, false, false)
		fn(f, true, true)
	})
}

func detailFor(exact bool) disktest.Detail {
	if exact {
		return disktest.Links | disktest.Times
	}
	return disktest.Links
}

// filesOf leaves out the times of directories, which a rollback does not restore.
func (f *fixture) filesOf(dir string) disktest.Listing {
	list := f.list(dir, disktest.Links|disktest.Times)
	for path, line := range list {
		if strings.HasPrefix(line, "4") {
			list[path], _, _ = strings.Cut(line, " at ")
		}
	}
	return list
}

func TestErrorAtEveryOperation(t *testing.T) {
	eachMode(t, func(f *fixture, exact, plain bool) {
		before, after := everyKind()
		model, rolledBack := f.dir(after...), 0
		for at := int64(1); ; at++ {
			dir, fault := f.dir(before...), &fault{at: at, plain: plain}
			plan, old := f.plan(dir, model), f.filesOf(dir)
			plan.Exact = exact
			_, err := Apply(f.Context(), f.trees, plan, fault.options())
			if err != nil {
				if diff := f.filesOf(dir).Diff(old); diff != "" || !errors.Is(err, unix.EIO) || errors.Is(err, ErrIncomplete) {
					f.Fatalf("operation %d: %v%s", at, err, diff)
				}
				rolledBack++
				f.apply(plan)
			}
			// An error in tidying up is got over by trying again.
			if f.expect(dir, detailFor(exact), f.list(model, detailFor(exact))); !fault.hit() {
				break
			}
		}
		if rolledBack < 50 {
			f.Errorf("only %d operations could fail", rolledBack)
		}
	})
}

// crashThrough crashes a plan at operation at, and then each Resume a little
// later than the last. It reports whether there was such an operation.
func (f *fixture) crashThrough(plan Plan, at int64, plain bool) bool {
	f.Helper()
	crash := &fault{at: at, crash: true, plain: plain}
	if _, err := Apply(f.Context(), f.trees, plan, crash.options()); !crash.hit() {
		disktest.Must(f, err)
		return false
	}
	for again := 1 + at%23; crash.hit(); again += 23 {
		crash = &fault{at: again, crash: true, plain: plain}
		applied, err := Resume(f.Context(), f.trees, plan, crash.options())
		if crash.hit() != errors.Is(err, ErrIncomplete) || applied.Kept != nil || applied.Skipped != nil {
			f.Fatalf("crash at %d, then at %d: %+v, %v", at, again, applied, err)
		}
	}
	return true
}

func TestCrashAtEveryOperation(t *testing.T) {
	eachMode(t, func(f *fixture, exact, plain bool) {
		before, after := everyKind()
		model := f.dir(after...)
		for at, more := int64(1), true; more; at++ {
			plan := f.plan(f.dir(before...), model)
			plan.Exact = exact
			more = f.crashThrough(plan, at, plain)
			f.expect(plan.Dir, detailFor(exact), f.list(model, detailFor(exact)))
		}
	})
}

func TestCrashDuringRollback(t *testing.T) {
	eachMode(t, func(f *fixture, _, plain bool) {
		before, after := everyKind()
		model := f.dir(after...)
		for at, more := int64(1), true; more; at++ {
			plan, crash := f.plan(f.dir(before...), model), &fault{at: at, crash: true, plain: plain}
			ctx, cancel := context.WithCancel(f.Context())
			_, err := Apply(ctx, f.trees, plan, ApplyOptions{Before: func(op, path string) error {
				if ctx.Err() != nil {
					return crash.options().Before(op, path)
				}
				if op == "move" && path == "tofile" {
					cancel()
				}
				return (&fault{plain: plain}).options().Before(op, path)
			}})
			if more = crash.hit(); !more {
				f.holds(plan.Dir, before...)
			}
			if cancel(); !errors.Is(err, context.Canceled) && at > 1 {
				f.Fatalf("operation %d: %v", at, err)
			}
			_, err = Resume(f.Context(), f.trees, plan, ApplyOptions{})
			disktest.Must(f, err)
			f.holds(plan.Dir, after...)
		}
	})
}

func TestRandomPairs(t *testing.T) {
	rounds, err := strconv.Atoi(os.Getenv("SNAPFS_TEST_ROUNDS"))
	if err != nil {
		rounds = 60
	}
	disktest.EachUser(t, func(t *testing.T) {
		quick(t)
		f := newFixture(t)
		for seed := range uint64(rounds) {
			rng, exact := rand.New(rand.NewPCG(seed, 0)), seed%2 == 0
			before, after := randomTree(rng, exact), randomTree(rng, exact)
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				f := &fixture{t, f.trees, f.top}
				dir, model := f.dir(before...), f.dir(after...)
				plan, old := f.plan(dir, model), f.filesOf(dir)
				if plan.Exact = exact; seed%3 == 0 {
					plan.Imported = later()
				}
				fault := &fault{at: 1 + rng.Int64N(80), plain: rng.IntN(2) == 0}
				if _, err := Apply(t.Context(), f.trees, plan, fault.options()); err != nil {
					if diff := f.filesOf(dir).Diff(old); diff != "" || !errors.Is(err, unix.EIO) {
						t.Fatal(err, diff)
					}
					f.crashThrough(plan, 1+rng.Int64N(fault.at+40), fault.plain)
				}
				detail := disktest.Detail(0)
				if exact {
					detail = disktest.Times
				}
				f.expect(dir, detail, f.list(model, detail))
			})
		}
	})
}

func TestEditBetweenCheckAndRename(t *testing.T) {
	for op, after := range map[string][]string{"swap": {"f=new"}, "move": {}} {
		for _, edit := range []string{"f=mine", "f/mine="} {
			for want, apply := range map[error]func(context.Context, *snapshot.Store, Plan, ApplyOptions) (Applied, error){ErrMoved: Apply, nil: Resume} {
				f := newFixture(t)
				plan := f.plan(f.dir("f=old"), f.dir(after...))
				_, err := apply(t.Context(), f.trees, plan, once(op, "f", func() {
					disktest.Must(t, os.Remove(plan.Dir+"/f"))
					disktest.Write(t, plan.Dir, edit)
				}))
				if f.holds(plan.Dir, edit); !errors.Is(err, want) {
					t.Errorf("%s, %s: %v", op, edit, err)
				}
			}
		}
	}
}

func TestResumeKeepsEdits(t *testing.T) {
	f := newFixture(t)
	before := []string{"a=old", "b=old", "c=old", "d/f=old", "deleted=old", "doomed=old", "e/f=old", "m/", "z=old"}
	after := []string{"a=new", "b=new", "c=new", "d/f=new", "deleted=new", "added=new", "m/", "m:700", "z=new"}
	plan, crashed := f.plan(f.dir(before...), f.dir(after...)), false
	var mu sync.Mutex
	_, err := Apply(t.Context(), f.trees, plan, ApplyOptions{Before: func(op, path string) error {
		mu.Lock()
		defer mu.Unlock()
		if crashed = crashed || op == "swap" && path == "b"; crashed {
			return unix.EIO
		}
		return nil
	}})
	if !errors.Is(err, ErrIncomplete) {
		t.Fatal(err)
	}
	disktest.Must(t, errors.Join(os.RemoveAll(plan.Dir+"/d"), os.Remove(plan.Dir+"/deleted")))
	edits := []string{"a=mine", "c=own", "d->/", "doomed=mine", "e/mine=", "added=mine", "m:750"}
	disktest.Write(t, plan.Dir, edits...)
	for range 2 {
		applied, err := Resume(t.Context(), f.trees, plan, ApplyOptions{})
		if err != nil || paths(applied.Kept) != "a added c d deleted doomed e m" {
			t.Fatal(applied, err)
		}
		f.holds(plan.Dir, append([]string{"b=new", "m/", "z=new"}, edits...)...)
	}
}

func TestOrderOfWrites(t *testing.T) {
	f := newFixture(t)
	plan := f.plan(
		f.dir(".git/HEAD=1", ".git/objects/aa/old=", ".git/refs/heads/main=1", "Name="),
		f.dir(".git/HEAD=2", ".git/objects/aa/new=", ".git/refs/heads/", ".git/packed-refs=2", "name="))
	var mu sync.Mutex
	var log []string
	_, err := Apply(t.Context(), f.trees, plan, ApplyOptions{Before: func(op, path string) error {
		mu.Lock()
		defer mu.Unlock()
		log = append(log, op+" "+path)
		return nil
	}})
	disktest.Must(t, err)
	for _, order := range [][]string{
		{"write .git/HEAD", "sync .git/HEAD", "move .git/objects/aa/new", "sync .git/objects/aa", "swap .git/HEAD"},
		{"sync .git/objects/aa/new", "move .git/objects/aa/new"},
		{"move .git/packed-refs", "sync .git", "move .git/refs/heads/main", "sync .git/refs/heads", "move .git/objects/aa/old"},
		{"move Name", "move name", "sync ", "unlink Name", "sync "},
	} {
		rest := log
		for _, op := range order {
			i := slices.Index(rest, op)
			if i < 0 {
				t.Fatalf("want %q in this order, got %q", order, log)
			}
			rest = rest[i+1:]
		}
	}
}
