package changeset

import (
	"errors"
	"slices"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/snapshot"
)

// failingReads fails one read, after a number that succeed.
type failingReads struct {
	snapshot.Objects
	left int
}

func (f *failingReads) AppendTo(buf []byte, h cas.Hash) ([]byte, error) {
	if f.left--; f.left == -1 {
		return nil, cas.ErrDamaged
	}
	return f.Objects.AppendTo(buf, h)
}

// A read that fails must never pass for "absent" or "unchanged".
func TestMergeReportsEveryFailedRead(t *testing.T) {
	r := newGitRig(t, `echo m >.gitignore; mkdir m d e; echo 1 >m/a; echo 1 >d/a; echo 1 >e/a; printf '\0 1' >db
		git branch p; git pack-refs --all; git init -q n`)
	objects := castest.Open(t)
	r.Trees = snapshot.NewStore(objects)
	r.base = r.read("source")
	r.sh("source", `line f 1 u; echo u >h; echo u >m/a; echo u >d/a; printf '\0 u' >db; git branch u; git remote add u /u; git stash store $(git stash create)`)
	r.sh("box", `line f 9 a; mv h e/h; echo a >m/a; rm -r d n; echo a >d; echo a >db-wal; ln g g2; git branch -qD p; git remote add a /a
		git stash store $(git stash create); save a`)
	s, ctx := r.now(), t.Context()
	paths := []string{"db", "e/h", "m"}
	for name, call := range map[string]func(m Merger) error{
		"commit":  func(m Merger) error { return errorOf(m.Commit(ctx, s, CommitOptions{Force: true})) },
		"by path": func(m Merger) error { return errorOf(m.Commit(ctx, s, CommitOptions{Paths: paths})) },
		"update":  func(m Merger) error { return errorOf(m.Update(ctx, s)) },
		"undo":    func(m Merger) error { return errorOf(m.UndoBase(ctx, s.Sandbox, s.Base, s.Source)) },
		"restore": func(m Merger) error {
			return errorOf(m.RestorePaths(ctx, s.Sandbox, s.Base, slices.Concat(paths, []string{"n"})))
		},
		"uncommitted": func(m Merger) error { return errorOf(Uncommitted(ctx, m.Trees, s.Base, s.Source)) },
		"unresolved":  func(m Merger) error { return errorOf(Unresolved(ctx, m.Trees, s.Base, s.Sandbox, paths)) },
		"rewound":     func(m Merger) error { return errorOf(GitRewound(ctx, m.Trees, s.Base, s.Source)) },
		"moved":       func(m Merger) error { return errorOf(SourceMoved(ctx, m.Trees, s.Base, r.home)) },
	} {
		for n := 0; ; n++ {
			reads, m := &failingReads{objects, n}, r.Merger
			m.Trees = snapshot.NewStore(reads)
			err := call(m)
			if failed := reads.left < 0; failed != errors.Is(err, cas.ErrDamaged) || !failed && err != nil {
				t.Errorf("%s, with read %d failing: %v", name, n, err)
			}
			if reads.left >= 0 {
				break
			}
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }
