package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

func noteAll(ctx context.Context, notes []string) {
	for _, note := range notes {
		notify.Notef(ctx, "%s", note)
	}
}

func noteWarnings(ctx context.Context, headline string, warnings []snapshot.Warning) {
	if len(warnings) == 0 {
		return
	}
	lines := make([]string, len(warnings))
	for i, w := range warnings {
		lines[i] = phrase.Quote(w.Path) + ": " + w.Reason
	}
	notify.Notef(ctx, "%s%s", headline, bullets(lines))
}

// listed is how many paths an error or a note names before it counts the rest.
const listed = 20

// bullets sets out lines under a message.
func bullets(lines []string) string {
	var b strings.Builder
	for _, line := range lines[:min(len(lines), listed)] {
		b.WriteString("\n  " + line)
	}
	if len(lines) > listed {
		fmt.Fprintf(&b, "\n  and %d more", len(lines)-listed)
	}
	return b.String()
}

func quoteAll(paths []string) []string {
	quoted := make([]string, len(paths))
	for i, path := range paths {
		quoted[i] = phrase.Quote(path)
	}
	return quoted
}
