package render

import (
	"fmt"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

// Rows prints a statement's rows under their columns' names: as a table on a
// terminal, and otherwise with tabs, in the text format of PostgreSQL's COPY.
func (p *Printer) Rows(result api.Rows) {
	if len(result.Columns) == 0 {
		return
	}
	cell, null := strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`).Replace, `\N`
	if p.stream.Terminal {
		cell, null = oneLine, p.paint(term.Dim, "NULL")
	}
	lines := make([][]string, 1+len(result.Rows))
	for _, name := range result.Columns {
		lines[0] = append(lines[0], p.paint(term.Dim, cell(name)))
	}
	for i, row := range result.Rows {
		for _, value := range row {
			text := null
			if value != nil {
				text = cell(fmt.Sprint(value))
			}
			lines[i+1] = append(lines[i+1], text)
		}
	}
	if p.stream.Terminal {
		p.table("", lines)
		return
	}
	for _, line := range lines {
		p.printf("%s\n", strings.Join(line, "\t"))
	}
}

// areStatements reports whether changes are a database's, which has no others.
func areStatements(changes []api.Change) bool { return len(changes) > 0 && changes[0].Statement != "" }

// tally counts changes of any kind, of which sample holds the first.
func (p *Printer) tally(c api.Counts, sample []api.Change) string {
	switch {
	case !areStatements(sample):
		return p.counts(c, false)
	case sample[0].Status == api.Reverted:
		return phrase.Count(c.Total(), "statement") + " taken back"
	}
	return phrase.Count(c.Total(), "statement")
}
