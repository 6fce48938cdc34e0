package mcpserver

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"github.com/snapfs-go/snapfs/internal/ui/render"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

// maxAnswer keeps one answer from filling a model's context.
const maxAnswer = 48 << 10

// answer collects a tool's text, in the words of the command line.
type answer struct {
	*render.Printer
	kept    []byte
	dropped int

	mu    sync.Mutex // guards notes
	notes []string
}

func newAnswer() *answer {
	a := &answer{}
	a.Printer = render.New(term.Stream{Writer: a})
	return a
}

func (a *answer) Write(p []byte) (int, error) {
	n := min(len(p), maxAnswer-len(a.kept))
	a.kept, a.dropped = append(a.kept, p[:n]...), a.dropped+len(p)-n
	return len(p), nil
}

func (a *answer) note(text string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.notes = append(a.notes, "Note: "+text+"\n")
}

func (a *answer) text() string {
	_ = a.Flush() // Write never fails
	text := string(a.kept)
	if a.dropped > 0 {
		text += fmt.Sprintf("\n[%d more bytes are left out. Ask for less: name paths, set a limit, or use stat.]\n", a.dropped)
	}
	return strings.ToValidUTF8(cmp.Or(text, "No changes.\n")+strings.Join(a.notes, ""), "\ufffd")
}
