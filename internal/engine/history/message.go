package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/term"
	"github.com/snapfs-go/snapfs/snapshot"
)

// The widths of a git commit's subject and other lines, and how many steps it lists.
const (
	subjectWidth = 72
	lineWidth    = 120
	listedSteps  = 50
)

// CommitMessage words a git commit from the steps that changed its paths after
// checkpoint since, and that were not undone. Where there are none after it, the
// earlier ones count.
func (h *History) CommitMessage(ctx context.Context, since int, paths []string) (string, error) {
	wanted := map[string]bool{}
	for _, path := range paths {
		wanted[path] = true
	}
	var titles []string
	var described string // the first title that somebody wrote, and that is no mere command
	undone := map[int]bool{}
	for c, err := range h.rec.Trees.History(h.rec.Head()) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return "", err
		}
		if c.Number == 0 || c.Number <= since && len(titles) > 0 {
			break
		}
		if undone[c.Number] {
			continue
		}
		undone[c.Undoes] = true
		title := titleOf(c)
		if title == "" {
			continue
		}
		touched, err := h.touches(ctx, c, wanted)
		if err != nil {
			return "", err
		}
		if !touched {
			continue
		}
		titles = append(titles, title)
		if c.Message != "" {
			described = title
		}
	}
	slices.Reverse(titles)
	return wordMessage(cmp.Or(append([]string{described}, titles...)...), titles, h.rec.Name), nil
}

func (h *History) touches(ctx context.Context, c *snapshot.Checkpoint, paths map[string]bool) (bool, error) {
	before, after, err := h.Span(c)
	if err != nil {
		return false, err
	}
	changes, err := changeset.Diff(ctx, h.rec.Trees, before, after, changeset.DiffOptions{NoRenames: true, NoIgnore: true})
	return slices.ContainsFunc(changes, func(c changeset.Change) bool { return paths[c.Path] }), err
}

// titleOf is the line that a step or a manual checkpoint gets in a message. Other kinds get none.
func titleOf(c *snapshot.Checkpoint) string {
	text := strings.TrimSpace(c.Message)
	if c.Step != nil {
		text = cmp.Or(text, strings.TrimSpace(strings.Join(rawtext.Strings(c.Step.Command), " ")), c.Step.Tool)
	} else if c.Kind != snapshot.KindManual {
		return ""
	}
	text, _, _ = strings.Cut(text, "\n")
	return term.Truncate(term.Visible(text), lineWidth)
}

func wordMessage(first string, titles []string, sandbox string) string {
	switch len(titles) {
	case 0:
		return "Changes from the sandbox " + sandbox
	case 1:
		return first
	}
	more := " (and " + phrase.Count(len(titles)-1, "more step") + ")"
	message := term.Truncate(first, subjectWidth-len(more)) + more + "\n"
	for _, title := range titles[:min(len(titles), listedSteps)] {
		message += "\n- " + title
	}
	if len(titles) > listedSteps {
		message += fmt.Sprintf("\n- and %d more", len(titles)-listedSteps)
	}
	return message
}
