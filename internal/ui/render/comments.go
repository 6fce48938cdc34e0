package render

import (
	"fmt"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

// Comments prints comments with their ids and the lines that they are about.
func (p *Printer) Comments(comments []api.Comment) {
	for i, c := range comments {
		if i > 0 {
			p.printf("\n")
		}
		p.printf("%s  %s\n", p.paint(term.Yellow, fmt.Sprint("comment ", c.ID)), oneLine(c.Place()))
		for n, line := range c.Quote {
			p.printf("  %s\n", p.paint(term.Dim, fmt.Sprintf("%d | %s", c.Line+n, term.Visible(line))))
		}
		p.printf("  %s\n", strings.ReplaceAll(term.Visible(strings.TrimRight(c.Text, "\n")), "\n", "\n  "))
	}
}
