package dirwrite

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// repository is a git directory and a working file, with more things on top.
func repository(more ...string) []string {
	return append([]string{
		".git/HEAD=ref: refs/heads/main", ".git/index=1", ".git/config=1", ".git/refs/heads/main=1",
		".git/logs/refs/heads/main=1", ".git/objects/aa/old=", ".git/objects/pack/", "f=1",
	}, more...)
}

// committed is the repository after a git commit.
func committed(more ...string) []string {
	return repository(append([]string{
		".git/index=2", ".git/refs/heads/main=2", ".git/logs/refs/heads/main=12", ".git/objects/bb/new=", "f=2",
	}, more...)...)
}

func TestWhichLocksAreTaken(t *testing.T) {
	const checkout = ".git/gc.pid.lock .git/index.lock .git/HEAD.lock "
	const head = "/HEAD=ref: refs/heads/w"
	for _, c := range []struct {
		extra        []string
		change, want string
	}{
		{nil, "f=2", ""},
		{nil, ".git/hooks/x=", ""},
		{nil, "new/.git/HEAD=", ""},
		{nil, ".git/config=2", ".git/config.lock"},
		{nil, ".git/shallow=2", ".git/shallow.lock"},
		{nil, ".git/objects/aa/new=", ".git/gc.pid.lock"},
		{nil, ".git/index=2", checkout + ".git/packed-refs.lock"},
		{nil, ".git/refs/heads/main=2", checkout + ".git/refs/heads/main.lock .git/packed-refs.lock"},
		{nil, ".git/logs/refs/heads/main=2", checkout + ".git/refs/heads/main.lock .git/packed-refs.lock"},
		{nil, ".git/refs/heads/b=2", ".git/gc.pid.lock .git/HEAD.lock .git/refs/heads/b.lock .git/packed-refs.lock"},
		{[]string{".git/reftable/tables.list=1"}, ".git/reftable/2.ref=", checkout + ".git/reftable/tables.list.lock .git/packed-refs.lock"},
		{[]string{"in/.git" + head}, "in/.git/config=2", "in/.git/config.lock"},
		{[]string{".git/modules/a/b" + head}, ".git/modules/a/b/config=2", ".git/modules/a/b/config.lock"},
		{
			[]string{".git/worktrees/w" + head}, ".git/worktrees/w/index=2",
			".git/gc.pid.lock .git/worktrees/w/index.lock .git/worktrees/w/HEAD.lock .git/packed-refs.lock",
		},
	} {
		f := newFixture(t)
		after := append(repository(c.extra...), c.change)
		plan := f.plan(f.dir(repository(c.extra...)...), f.dir(after...))
		var locks []string
		_, err := Apply(t.Context(), f.trees, plan, ApplyOptions{Before: func(op, path string) error {
			if op == "lock" {
				locks = append(locks, path)
			}
			return nil
		}})
		if got := fmt.Sprint(locks); err != nil || got != "["+c.want+"]" {
			t.Errorf("%s: locked %s, want [%s]: %v", c.change, got, c.want, err)
		}
		f.holds(plan.Dir, after...)
	}
}

func TestGitWorkSinceThePlanStopsIt(t *testing.T) {
	for name, work := range map[string]struct{ add, remove string }{
		"a commit that was packed at once": {add: ".git/packed-refs=3 refs/heads/main"},
		"a switch of branch":               {add: ".git/HEAD=ref: refs/heads/other"},
		"a pruned object":                  {remove: ".git/objects/aa/old"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			plan := f.plan(f.dir(repository()...), f.dir(committed()...))
			if work.add != "" {
				disktest.Write(t, plan.Dir, work.add)
			} else {
				disktest.Must(t, os.RemoveAll(plan.Dir+"/"+work.remove))
			}
			before := f.list(plan.Dir, 0)
			if _, err := Apply(t.Context(), f.trees, plan, ApplyOptions{}); !errors.Is(err, ErrMoved) {
				t.Fatal(err)
			}
			f.expect(plan.Dir, 0, before)
		})
	}
}

func TestRunningGCStopsAChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	plan := f.plan(f.dir(repository()...), f.dir(committed()...))
	host, err := os.Hostname()
	disktest.Must(t, err)
	running := fmt.Sprintf(".git/gc.pid=%d %s", os.Getpid(), host)
	disktest.Write(t, plan.Dir, running)
	if _, err := Apply(t.Context(), f.trees, plan, ApplyOptions{}); !errors.Is(err, ErrGitBusy) {
		t.Fatal(err)
	}
	f.holds(plan.Dir, repository(running)...)

	dead := ".git/gc.pid=99999999 " + host
	disktest.Write(t, plan.Dir, dead)
	f.apply(plan)
	f.holds(plan.Dir, committed(dead)...)
}

func TestGCRemovesADirectoryDuringStaging(t *testing.T) {
	f := newFixture(t)
	plan := f.plan(f.dir(repository(".git/objects/bb/")...), f.dir(repository(".git/objects/bb/new=")...))
	_, err := Apply(t.Context(), f.trees, plan, once("create", ".git/objects/bb/new", func() {
		disktest.Must(t, os.Remove(plan.Dir+"/.git/objects/bb"))
	}))
	if f.holds(plan.Dir, repository()...); !errors.Is(err, ErrMoved) {
		t.Fatal(err)
	}
}

func TestRollbackLeavesObjectsToGit(t *testing.T) {
	f := newFixture(t)
	plan := f.plan(f.dir(repository()...), f.dir(committed()...))
	meanwhile := []string{".git/objects/bb/users=", "f=mine"}
	_, err := Apply(t.Context(), f.trees, plan, once("swap", "f", func() { disktest.Write(t, plan.Dir, meanwhile...) }))
	if !errors.Is(err, ErrMoved) || errors.Is(err, ErrIncomplete) {
		t.Fatal(err)
	}
	f.holds(plan.Dir, repository(append(meanwhile, ".git/objects/bb/new=")...)...)
}

func TestLocksDoNotKeepDirectories(t *testing.T) {
	nested := repository(".git/refs/heads/a/b=1")
	for _, after := range [][]string{repository(), repository(".git/refs/heads/a=1"), {"f=1"}} {
		f := newFixture(t)
		plan := f.plan(f.dir(nested...), f.dir(after...))
		if applied := f.apply(plan); applied.Kept != nil {
			t.Error(applied.Kept)
		}
		f.holds(plan.Dir, after...)
	}
}

func TestNoLockOutlivesACrash(t *testing.T) {
	eachMode(t, func(f *fixture, exact, plain bool) {
		model := f.dir(committed()...)
		for at, more := int64(1), true; more; at++ {
			plan := f.plan(f.dir(repository()...), model)
			plan.Exact = exact
			more = f.crashThrough(plan, at, plain)
			f.expect(plan.Dir, detailFor(exact), f.list(model, detailFor(exact)))
		}
	})
}

// crashAt applies a plan until the first operation op on path.
func (f *fixture) crashAt(plan Plan, op, path string) {
	f.Helper()
	var mu sync.Mutex
	crashed := false
	_, err := Apply(f.Context(), f.trees, plan, ApplyOptions{Before: func(o, p string) error {
		mu.Lock()
		defer mu.Unlock()
		if crashed = crashed || o == op && p == path; crashed {
			return unix.EIO
		}
		return nil
	}})
	if !errors.Is(err, ErrIncomplete) {
		f.Fatal(err)
	}
}

func TestResumeMovesNoBranchWithoutItsIndex(t *testing.T) {
	f := newFixture(t)
	plan := f.plan(f.dir(repository()...), f.dir(committed()...))
	f.crashAt(plan, "sync", "f")
	disktest.Write(t, plan.Dir, ".git/index=refreshed")
	applied, err := Resume(t.Context(), f.trees, plan, ApplyOptions{})
	disktest.Must(t, err)
	f.holds(plan.Dir, repository(".git/index=refreshed", ".git/objects/bb/new=", "f=2")...)
	if got := paths(applied.Kept); got != ".git .git/index" {
		t.Errorf("kept %s", got)
	}
}

func TestResumeLeavesGitsOwnLock(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	plan := f.plan(f.dir(repository()...), f.dir(committed()...))
	f.crashAt(plan, "swap", "f")
	disktest.Must(t, os.RemoveAll(plan.Dir+"/.git/index.lock"))
	disktest.Write(t, plan.Dir, ".git/index.lock=")
	if _, err := Resume(t.Context(), f.trees, plan, ApplyOptions{}); !errors.Is(err, ErrGitBusy) {
		t.Fatal(err)
	}
	f.holds(plan.Dir, repository(".git/index.lock=", ".git/objects/bb/new=")...)
}

func TestGitStateChangesLast(t *testing.T) {
	f := newFixture(t)
	plan := f.plan(f.dir(repository()...), f.dir(committed(".git/HEAD=2")...))
	var swaps []string
	_, err := Apply(t.Context(), f.trees, plan, ApplyOptions{Before: func(op, path string) error {
		if op == "swap" {
			swaps = append(swaps, path)
		}
		return nil
	}})
	want := []string{"f", ".git/index", ".git/logs/refs/heads/main", ".git/refs/heads/main", ".git/HEAD"}
	if err != nil || !slices.Equal(swaps, want) {
		t.Fatal(swaps, err)
	}
}

func TestWriteToAReplacedFileStopsTheChange(t *testing.T) {
	f := newFixture(t)
	plan := f.plan(f.dir("a=old", "b=old"), f.dir("a=new", "b=new"))
	file, err := os.OpenFile(plan.Dir+"/a", os.O_WRONLY|os.O_APPEND, 0)
	disktest.Must(t, err)
	_, err = Apply(t.Context(), f.trees, plan, once("swap", "b", func() {
		_, err := file.WriteString(" and more")
		disktest.Must(t, errors.Join(err, file.Close()))
	}))
	if f.holds(plan.Dir, "a=old and more", "b=old"); !errors.Is(err, ErrMoved) {
		t.Fatal(err)
	}
}
