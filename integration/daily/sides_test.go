//go:build linux

package daily

import (
	"fmt"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func TestADiffGivesBothSides(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	disktest.Write(t, w.Source, "f=old\n")
	w.Snapfs("mount", w.Source, w.Mount)
	sides := func(script string) *api.Sides {
		w.In(w.Mount).Sh(script)
		req := api.DiffRequest{Target: api.Target{Sandbox: "p"}, Listing: api.Listing{Sides: true, MaxContent: 5}}
		diff, err := client.Do(t.Context(), client.Client{Store: w.Store, NoStart: true}, api.CallDiff, req)
		disktest.Must(t, err)
		return diff.Changes[0].Sides
	}
	first := sides("echo larger >f; chmod 600 f")
	equal(t, fmt.Sprintf("%s %q, %s %s %d %q", first.Old.Type, first.Old.Content, first.New.Type, first.New.Mode, first.New.Size, first.New.Content),
		`file "old\n", file 600 7 ""`)
	equal(t, sides("touch -d 2001-01-01 f").ID, first.ID)
	ids := map[string]bool{first.ID: true}
	for _, script := range []string{"echo LARGER >f", "chmod 700 f", "rm f", "ln -s a f", "ln -sf b f"} {
		id := sides(script).ID
		if ids[id] {
			t.Errorf("%q left the id as it was", script)
		}
		ids[id] = true
	}
}

func TestTheLogIsReadInPages(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	w.In(w.Source).Sh("snapfs mount .; for i in 1 2 3 4; do snapfs checkpoint; done")
	req := api.LogRequest{Target: api.Target{Sandbox: "p"}, Until: "3", Limit: 2}
	log, err := client.Do(t.Context(), client.Client{Store: w.Store, NoStart: true}, api.CallLog, req)
	disktest.Must(t, err)
	equal(t, fmt.Sprint(len(log), log[0].Number, log[1].Number), "2 2 3")
}
