package review

import (
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// The sides of a conflict, as its markers name them.
const (
	sandboxSide = "sandbox"
	sourceSide  = "source"
)

// piece is a stretch of a file: text that both sides agree on, or a conflict between
// the sandbox's Text and the source's.
type piece struct {
	Conflict bool   `json:"conflict"`
	Text     string `json:"text"`
	Source   string `json:"source"`
	// newline is how the lines of a conflict's markers end.
	newline string
}

// splitAtMarkers cuts a file at the conflict markers that an update wrote. Markers that
// do not form a whole conflict are plain text.
func splitAtMarkers(text string) []piece {
	pieces := []piece{}
	agreed := 0 // where the text begins that has no piece yet
	// The offsets of the open conflict's first marker, of its two sides, and of the marker between them.
	opening, ours, middle, theirs := -1, -1, -1, -1
	at := 0
	for line := range strings.Lines(text) {
		next := at + len(line)
		marker := strings.TrimRight(line, "\r\n")
		switch {
		case strings.HasPrefix(marker, "<<<<<<< "+sandboxSide):
			opening, ours, middle = at, next, -1
		case marker == "=======" && opening >= 0 && middle < 0:
			middle, theirs = at, next
		case marker == ">>>>>>> "+sourceSide && middle >= 0:
			if opening > agreed {
				pieces = append(pieces, piece{Text: text[agreed:opening]})
			}
			pieces = append(pieces, piece{Conflict: true, Text: text[ours:middle], Source: text[theirs:at], newline: text[middle+len("=======") : theirs]})
			agreed, opening, middle = next, -1, -1
		}
		at = next
	}
	if agreed < len(text) {
		pieces = append(pieces, piece{Text: text[agreed:]})
	}
	return pieces
}

// settlement settles one conflict: with a side, with "both", or with "typed" text.
type settlement struct {
	Side string `json:"side"`
	Text string `json:"text"`
}

// settle joins the pieces of a file again. All but typed text keeps its very bytes.
func settle(pieces []piece, choices []settlement) (string, error) {
	errMismatch := api.Errorf(api.ErrInvalid, "the choices do not fit the file's conflicts")
	if len(choices) == 0 {
		return "", errMismatch
	}
	var out strings.Builder
	for _, p := range pieces {
		if !p.Conflict {
			out.WriteString(p.Text)
			continue
		}
		if len(choices) == 0 {
			return "", errMismatch
		}
		switch choices[0].Side {
		case sandboxSide:
			out.WriteString(p.Text)
		case sourceSide:
			out.WriteString(p.Source)
		case "both":
			out.WriteString(p.Text + p.Source)
		case "typed":
			for line := range strings.Lines(choices[0].Text) {
				out.WriteString(strings.TrimSuffix(line, "\n") + p.newline)
			}
		default:
			return "", errMismatch
		}
		choices = choices[1:]
	}
	if len(choices) > 0 {
		return "", errMismatch
	}
	return out.String(), nil
}
