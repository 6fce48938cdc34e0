package realdir

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/dirwrite"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/snapshot"
)

// linkedFixture has the checkouts main, linked and other of one repository in top.
// The source is linked, and work is its view after a commit with git.
type linkedFixture struct {
	*fixture
	top, home   string
	set         record.Setup
	start, work snapshot.Entry
}

func newLinkedFixture(t *testing.T) *linkedFixture {
	testenv.Program(t, "git", "git")
	x := &linkedFixture{fixture: newFixture(t), top: filepath.Join(inMemory(t), "top"), home: filepath.Join(t.TempDir(), "home")}
	x.host.Resolve = filepath.EvalSymlinks
	x.set = record.Setup{Source: api.Text(filepath.Join(x.top, "linked")), OwnGit: true}
	disktest.Write(t, filepath.Dir(x.top), "top/main/f=old", "top/main/gone=old")
	x.sh(x.top, `cd main; git init -q -b main --template=; git add .; git commit -qm first
		git worktree add -q ../linked; git worktree add -q ../other`)
	x.start = x.tree(x.top, record.Filter{})

	l, view := x.view()
	l.Unlock()
	disktest.Must(t, dirwrite.Export(t.Context(), x.trees, view, x.home, dirwrite.ExportOptions{}))
	x.sh(x.home, "echo new >f; git rm -q gone; git commit -qam agent; git switch -qc topic")
	x.work = x.tree(x.home, record.Filter{})
	return x
}

// inMemory returns a directory in which thousands of syncs cost little, if there is one.
func inMemory(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "linked") //nolint:usetesting // t.TempDir cannot choose the filesystem
	if err != nil {
		dir, err = filepath.EvalSymlinks(t.TempDir())
		disktest.Must(t, err)
	}
	t.Cleanup(func() { disktest.Must(t, os.RemoveAll(dir)) })
	return dir
}

func (x *linkedFixture) sh(dir, script string) string {
	x.t.Helper()
	cmd := exec.CommandContext(x.t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.com",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		x.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

func (x *linkedFixture) view() (*Locked, snapshot.Entry) {
	x.t.Helper()
	l, err := x.LockSource(x.t.Context(), x.set, x.home)
	disktest.Must(x.t, err)
	tree, err := l.Import(x.t.Context(), record.Filter{})
	disktest.Must(x.t, err)
	return l, tree
}

// planAfresh puts the checkouts back as they started, and plans the landing of work.
func (x *linkedFixture) planAfresh() record.Landing {
	x.t.Helper()
	disktest.Must(x.t, os.RemoveAll(x.top))
	disktest.Must(x.t, dirwrite.Export(x.t.Context(), x.trees, x.start, x.top, dirwrite.ExportOptions{}))
	l, view := x.view()
	defer l.Unlock()
	from, to, err := l.git.toReal(view, x.work)
	disktest.Must(x.t, err)
	return record.Landing{ID: "TEST", Dir: x.set.Source, GitDir: api.Text(l.gitDir), From: from, To: to, Head: x.rec.Head().ID}
}

func withoutObjects(files disktest.Listing) disktest.Listing {
	files = maps.Clone(files)
	maps.DeleteFunc(files, func(path, _ string) bool { return strings.Contains(path, ".git/objects") })
	return files
}

func TestLandingInALinkedWorktreeIsInterruptedAtEveryOperation(t *testing.T) {
	x := newLinkedFixture(t)
	landing := x.planAfresh()
	before := disktest.List(t, x.top, 0)
	_, err := dirwrite.Apply(t.Context(), x.trees, landing.Plan(), dirwrite.ApplyOptions{})
	disktest.Must(t, err)
	after := disktest.List(t, x.top, 0)
	got := x.sh(x.top, `for dir in linked main other; do
		cd $dir; git status --porcelain; git branch --show-current; git log -1 --format=%s; cat f; echo; cd ..; done; git -C main fsck`)
	if got != "topic agent new main first old other first old" {
		t.Fatalf("after the landing: %s", got)
	}

	rolledBack := 0
	for at, hit := int64(1), true; hit; at++ {
		// After an error the landing goes on, to roll back. After a crash nothing more happens.
		for _, crash := range []bool{false, true} {
			landing := x.planAfresh()
			var count atomic.Int64
			_, err := dirwrite.Apply(t.Context(), x.trees, landing.Plan(), dirwrite.ApplyOptions{Before: func(_, _ string) error {
				if n := count.Add(1); n == at || crash && n > at {
					return unix.EIO
				}
				return nil
			}})
			hit = count.Load() >= at
			if crash {
				disktest.Must(t, x.rec.Update(func(st *record.State) { st.Landing = &landing }))
				if _, err := x.Import(t.Context(), filepath.Join(x.top, "main"), record.Filter{}); !errors.Is(err, api.ErrBusy) {
					t.Fatalf("importing the main checkout meanwhile gave %v", err)
				}
				disktest.Must(t, x.Resume(t.Context(), x.rec))
			}
			got, want := disktest.List(t, x.top, 0), after
			if err != nil && !crash {
				// A rollback leaves the objects that were added, which nothing names.
				got, want = withoutObjects(got), withoutObjects(before)
				rolledBack++
			}
			if diff := got.Diff(want); diff != "" {
				t.Fatalf("operation %d, crash %v: %v\n%s", at, crash, err, diff)
			}
		}
	}
	if t.Logf("%d operations rolled back", rolledBack); rolledBack < 50 {
		t.Error("too few operations could fail")
	}
}

func TestLandingNoticesThatAnotherWorktreeHasSwitched(t *testing.T) {
	x := newLinkedFixture(t)
	landing := x.planAfresh()
	x.sh(x.top, "git -C other switch -q --ignore-other-worktrees linked")
	if _, err := dirwrite.Apply(t.Context(), x.trees, landing.Plan(), dirwrite.ApplyOptions{}); !errors.Is(err, dirwrite.ErrMoved) {
		t.Fatalf("the landing gave %v", err)
	}
	l, _ := x.view()
	defer l.Unlock()
	if err := l.CheckLanding(x.work); !errors.Is(err, api.ErrConflict) {
		t.Fatalf("planning it again gave %v", err)
	}
}
