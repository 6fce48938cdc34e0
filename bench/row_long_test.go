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
	keys := []Key{{workPacked, bySnapfs, Whole}}
	for _, work := range []string{workReplay, workInsertions} {
		keys = append(keys, Key{work + afterGC, byGitPack, Whole}, Key{work + readBack, byNewest, Whole})
	}
	measured(t, w, opts, keys...)
}
