package render

import (
	"fmt"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/units"
)

// Transfer sums up a push or a pull in a line that starts with done.
func Transfer(done string, t api.Transfer) string {
	if t.UpToDate && t.Objects == 0 {
		return phrase.Quote(t.Name) + " is up to date."
	}
	return fmt.Sprintf("%s %s up to checkpoint %d: %s, %s.", done, phrase.Quote(t.Name), t.Head, phrase.Count(t.Objects, "object"), units.Bytes(t.Bytes))
}

// RemoteSandboxes prints a table of a remote's sandboxes.
func (p *Printer) RemoteSandboxes(all []api.RemoteSandbox) {
	if len(all) == 0 {
		return
	}
	rows := [][]string{p.header("NAME", "PUSHED")}
	for _, s := range all {
		rows = append(rows, []string{phrase.Quote(s.Name), s.Pushed.Local().Format(time.DateTime)})
	}
	p.table("", rows)
}
