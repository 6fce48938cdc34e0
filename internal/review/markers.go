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
// do not form a whole conflict are plain text. Source is the source's version of the file.
func splitAtMarkers(text, source string) []piece {
	pieces := []piece{}
	agreed := 0 // where the text begins that has no piece yet
	// The offsets of the open conflict's first marker, and of the line after it.
	opening, inside := -1, -1
	at := 0
	for line := range strings.Lines(text) {
		next := at + len(line)
		marker := strings.TrimRight(line, "\r\n")
		switch {
		case strings.HasPrefix(marker, "<<<<<<< "+sandboxSide):
			opening, inside = at, next
		case marker == ">>>>>>> "+sourceSide && opening >= 0:
			conflict := splitSides(text[inside:at], source)
			if !conflict.Conflict {
				break
			}
			if opening > agreed {
				pieces = append(pieces, piece{Text: text[agreed:opening]})
			}
			pieces = append(pieces, conflict)
			agreed, opening = next, -1
		}
		at = next
	}
	if agreed < len(text) {
		pieces = append(pieces, piece{Text: text[agreed:]})
	}
	return pieces
}

// splitSides cuts a conflict at the marker between its sides. The line under a heading
// can look the same, so the marker is the first that the source's own text follows, or
// else the first of all. Without any, the result is no conflict.
func splitSides(text, source string) piece {
	const middle = "======="
	var first piece
	at := 0
	for line := range strings.Lines(text) {
		before, after := text[:at], text[at+len(line):]
		at += len(line)
		if strings.TrimRight(line, "\r\n") != middle {
			continue
		}
		cut := piece{Conflict: true, Text: before, Source: after, newline: line[len(middle):]}
		// A merge ends the source's last line, if that had no end.
		if strings.Contains(source, strings.TrimSuffix(after, cut.newline)) {
			return cut
		}
		if !first.Conflict {
			first = cut
		}
	}
	return first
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
