// Package render turns the results of calls into text, for people and for
// scripts. All text that came from a user or a tool is made safe here.
package render

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

// Printer writes to one stream. The first error is kept for [Printer.Flush].
type Printer struct {
	stream term.Stream
	out    *bufio.Writer
	now    time.Time
	home   string
}

// New returns a printer for a stream.
func New(s term.Stream) *Printer {
	return &Printer{stream: s, out: bufio.NewWriter(s), now: time.Now(), home: os.Getenv("HOME")}
}

// Flush writes what is buffered.
func (p *Printer) Flush() error { return p.out.Flush() }

// Line prints a value on its own: byte for byte in a pipe, safe on a terminal.
func (p *Printer) Line(text string) { p.printf("%s\n", p.stream.Safe(text)) }

// JSON prints a value on one line, or indented on a terminal.
func (p *Printer) JSON(value any) error {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	if p.stream.Terminal {
		encoder.SetIndent("", "  ")
	}
	err := encoder.Encode(value)
	p.printf("%s", p.stream.Safe(buf.String()))
	return err
}

func (p *Printer) printf(format string, args ...any) { _, _ = fmt.Fprintf(p.out, format, args...) }

func (p *Printer) paint(style term.Style, text string) string { return p.stream.Paint(style, text) }

// advise completes the commands that a message of snapfs's own suggests.
func (p *Printer) advise(text string) string { return p.stream.Scope.Complete(text) }

// table prints rows in aligned columns.
func (p *Printer) table(indent string, rows [][]string) {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], term.Columns(cell))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(term.Pad(cell, widths[i]+2))
		}
		p.printf("%s%s\n", indent, strings.TrimRight(line.String(), " "))
	}
}

// header returns the first row of a table.
func (p *Printer) header(titles ...string) []string {
	row := make([]string, len(titles))
	for i, title := range titles {
		row[i] = p.paint(term.Dim, title)
	}
	return row
}

// place names an absolute path, from the home directory on a terminal.
func (p *Printer) place(path api.Text) string {
	if path == "" {
		return "-"
	}
	if rest, ok := strings.CutPrefix(string(path), p.home+"/"); ok && p.home != "" && p.stream.Terminal {
		return phrase.Quote("~/" + rest)
	}
	return phrase.Quote(string(path))
}

// oneLine makes any text safe for a cell of a table.
func oneLine(text string) string {
	return strings.NewReplacer("\n", `\n`, "\t", " ").Replace(term.Visible(text))
}
