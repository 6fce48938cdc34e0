package render

import (
	"fmt"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// watchRows has a row for each directory in which commands walk more than they should.
func (p *Printer) watchRows(watches []api.Watch) (rows [][]string) {
	for _, w := range watches {
		var text string
		switch {
		case w.Problem != "" && w.Watched == 0:
			text = fmt.Sprintf("%s, for each command (%s)", p.place(w.Dir), oneLine(w.Problem))
		case w.Problem != "":
			text = fmt.Sprintf("%d of the %d directories in %s, for each command (%s)",
				w.Unwatched, w.Unwatched+w.Watched, p.place(w.Dir), oneLine(w.Problem))
		case w.Overflowed:
			text = fmt.Sprintf("%s, at %s (%s)", p.place(w.Dir), p.when(w.LastWalk), oneLine(w.WalkReason))
		default:
			continue
		}
		rows = append(rows, []string{"Walked:", text})
	}
	return rows
}
