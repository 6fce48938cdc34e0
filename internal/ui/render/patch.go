package render

import (
	"bytes"
	"io"
	"strings"

	"github.com/snapfs-go/snapfs/internal/ui/term"
)

// Patch prints the patch that write yields: byte for byte in a pipe, and on a
// terminal in colour, with control characters spelled out.
func (p *Printer) Patch(write func(io.Writer) error) error {
	if !p.stream.Terminal {
		return write(p.out)
	}
	painter := patchPainter{p: p}
	err := write(&painter)
	if len(painter.partial) > 0 {
		painter.line(string(painter.partial))
	}
	return err
}

type patchPainter struct {
	p       *Printer
	partial []byte // a line whose end has yet to come
	// inHunk tells "--- a/file" from the deletion of a line that starts with "-- ".
	inHunk bool
}

func (w *patchPainter) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		w.partial = append(w.partial, line...)
		if whole, ok := bytes.CutSuffix(w.partial, []byte("\n")); ok {
			w.line(string(whole))
			w.partial = w.partial[:0]
		}
	}
	return len(data), w.p.Flush()
}

func (w *patchPainter) line(line string) {
	style, rest := term.Plain, ""
	switch {
	case strings.HasPrefix(line, "diff "):
		style, w.inHunk = term.Bold, false
	case strings.HasPrefix(line, "# hunk "):
		style = term.Cyan
	case strings.HasPrefix(line, "@@"):
		style, w.inHunk = term.Cyan, true
		if end := strings.Index(line, " @@"); end >= 0 {
			line, rest = line[:end+3], line[end+3:]
		}
	case !w.inHunk && strings.HasPrefix(line, "index "), strings.HasPrefix(line, `\`):
		style = term.Dim
	case !w.inHunk:
		style = term.Bold
	case strings.HasPrefix(line, "+"):
		style = term.Green
	case strings.HasPrefix(line, "-"):
		style = term.Red
	}
	w.p.printf("%s%s\n", w.p.paint(style, term.Visible(line)), term.Visible(rest))
}
