package bench

import (
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestLongHistoriesAreMeasured(t *testing.T) {
	testenv.FUSE(t)
	testenv.Program(t, "git", "git")
	w := clitest.New(t)
	w.Sh(`cd "$P"; git init -q; for n in 1 2 3; do seq "${n}00" >f; git add f; git commit -qm "$n"; done`)
	opts := tiny(w, "replay", "insertions", "packed")
	opts.Repository, opts.Effort.Commits = w.Source, 2
	found, err := Run(t.Context(), opts)
	must(t, err)
	wantEmpty(t, w)
	for _, work := range []string{workReplay, workInsertions} {
		for _, key := range []Key{{work + afterGC, byGitPack, Whole}, {work + readBack, byNewest, Whole}, {workPacked, bySnapfs, Whole}} {
			if result := found.find(key); result == nil || result.P50 <= 0 {
				t.Errorf("no figure for %v", key)
			}
		}
	}
}
