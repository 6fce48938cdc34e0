package durability

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/engine"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// openFixture opens a copy of the store that testdata/NAME.sh left. Those are never
// made again: a failure here means that users' stores no longer open.
func openFixture(t *testing.T, name string) *rig {
	r := &rig{t: t, ctx: t.Context(), store: t.TempDir()}
	r.must(os.CopyFS(r.store, os.DirFS("testdata/"+name)))
	var err error
	r.Engine, err = engine.Open(r.store, engine.Options{})
	r.must(err)
	t.Cleanup(func() { r.must(r.Close()) })
	return r
}

func TestFormat1StillOpens(t *testing.T) {
	t.Parallel()
	wantFormat1Fixture(openFixture(t, "format1"))
}

func TestFormat1IsWholeAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	r := openFixture(t, "format1")
	equal(t, "the format after a plain gc", r.collect(garbage).Format, 1)
	equal(t, "the format after an upgrade", r.collect(upgrade).Format, 2)
	wantFormat1Fixture(r)
}

func TestFormat2StillOpens(t *testing.T) {
	t.Parallel()
	r := openFixture(t, "format2")
	for range 2 {
		r.sound()
		var lines strings.Builder
		for i := 1; i <= 15000; i++ {
			fmt.Fprintln(&lines, i)
		}
		for n := 1; n <= 20; n++ {
			r.holds(one, fmt.Sprint(n), "d/f", fmt.Sprintf("version %d\n%s", n, &lines))
			r.holds(one, fmt.Sprint(n), "d/wide/39", "")
		}
		r.holds(one, "", "unsaved", "unsaved\n")
		r.collect(garbage)
	}
}

func wantFormat1Fixture(r *rig) {
	t := r.t
	r.sound()

	var history []string
	for _, c := range r.log(one) {
		history = append(history, fmt.Sprint(c.Kind, c.Tags, c.GivenUp))
	}
	equal(t, "the history", strings.Join(history, ", "),
		"create[] true, manual[green] false, step[] true, commit[] false, step[] false, undo[] false, manual[] false, update[] false")
	equal(t, "the step's exit status", r.log(one)[4].ExitCode, 3)
	equal(t, "the changes of the step that was given up", r.changesOf("2"), "added a.o true; modified f false")
	r.holds(one, "green", "f", "green\n")
	r.holds(one, "base", "f", "theirs\n")
	r.holds(one, "4", "undone", "x\n")
	r.holds(one, "", "unsaved\xff", "unsaved\n")
	r.holds(one, "", "symlink", "linked\n")
	r.holds(one, "", "sparse", strings.Repeat("\x00", 20<<20)+"end\n")
	r.holds(one, "", "wide/199", "")
	r.holds(two, "", "f", "green\n")
	refused(t, errOf(r.Commit(r.ctx, api.CommitRequest{Target: one, DryRun: true})), api.ErrConflict, "markers")

	r.must(r.tryRestore(one, "green"))
	r.save(one, "linked", "both names\n")
	r.collect(allButNew)
	r.holds(one, "", "other-name", "both names\n")
	r.sound()
}
