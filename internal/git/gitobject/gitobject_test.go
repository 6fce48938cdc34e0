package gitobject_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/git/gitobject"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Git is the oracle, on a random history with merges, whose commits fall in few seconds.
func TestOnlyAgreesWithRevList(t *testing.T) {
	for name, how := range map[string]struct{ format, repack string }{
		"loose":            {"sha1", ""},
		"deltas by offset": {"sha1", "repack.useDeltaBaseOffset=true"},
		"deltas by id":     {"sha256", "repack.useDeltaBaseOffset=false"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rng, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
			git := func(args ...string) string { return strings.TrimSpace(treetest.Git(t, dir, args...)) }
			git("init", "-q", "--bare", "--object-format="+how.format)
			tree := git("mktree")
			var ids []string
			for i := range 40 {
				// Long messages that are nearly alike make git store commits as deltas.
				args := []string{"commit-tree", tree, "-m", fmt.Sprint("number ", i), "-m", strings.Repeat(tree, 20)}
				for range min(i, 1+rng.IntN(2)) {
					args = append(args, "-p", ids[i-1-rng.IntN(min(i, 5))])
				}
				ids = append(ids, git(args...))
			}
			git("branch", "tip", ids[39])
			if how.repack != "" {
				git("-c", how.repack, "repack", "-adfq")
			}
			trees := snapshot.NewStore(castest.Open(t))
			r := gitobject.NewReader(trees, treetest.Import(t, trees, dir))
			for range 25 {
				tip, other := ids[rng.IntN(40)], ids[rng.IntN(40)]
				commits, err := r.Only(tip, []string{other}, 1000)
				disktest.Must(t, err)
				got := []string{}
				for _, c := range commits {
					if got = append(got, c.ID); c.Subject != fmt.Sprint("number ", slices.Index(ids, c.ID)) {
						t.Errorf("%s has the subject %q", c.ID, c.Subject)
					}
				}
				hidden := strings.Fields(git("rev-list", other))
				want := slices.DeleteFunc(strings.Fields(git("rev-list", tip)), func(id string) bool { return slices.Contains(hidden, id) })
				slices.Sort(got)
				slices.Sort(want)
				if !slices.Equal(got, want) {
					t.Errorf("%s --not %s: got %d commits, want %d", tip, other, len(got), len(want))
				}
			}
			if _, err := r.Only(ids[39], nil, 3); !errors.Is(err, gitobject.ErrTooFar) {
				t.Errorf("beyond the limit: %v", err)
			}
			if _, err := r.Only(strings.Repeat("1", len(tree)), ids[:1], 1000); !errors.Is(err, gitobject.ErrMissing) {
				t.Errorf("from a missing commit: %v", err)
			}
		})
	}
}
