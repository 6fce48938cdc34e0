package durability

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/engine"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// The fixture is what testdata/format1.sh left. It is never made again: a
// failure here means that users' stores no longer open.
func TestFormat1StillOpens(t *testing.T) {
	t.Parallel()
	r := &rig{t: t, ctx: t.Context(), store: t.TempDir()}
	r.must(os.CopyFS(r.store, os.DirFS("testdata/format1")))
	var err error
	r.Engine, err = engine.Open(r.store, engine.Options{})
	r.must(err)
	defer func() { r.must(r.Close()) }()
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
