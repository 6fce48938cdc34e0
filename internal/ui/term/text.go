package term

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Visible spells out whatever could act on a terminal or reorder what it
// shows. Newlines and tabs stay.
func Visible(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n' || r == '\t' || r >= ' ' && r <= '~':
			out.WriteByte(byte(r))
		case r < utf8.RuneSelf:
			out.Write([]byte{'^', byte(r) ^ 0x40})
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, "<%02X>", text[0])
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&out, "<%U>", r)
		default:
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}

// Columns is the room that visible text takes. Styles take none.
func Columns(text string) (n int) {
	styling := false
	for _, r := range text {
		if styling || r == '\x1b' {
			styling = r != 'm'
		} else {
			n += runeColumns(r)
		}
	}
	return n
}

// Truncate cuts unstyled text to a width, and marks the cut.
func Truncate(text string, width int) string {
	if Columns(text) <= width {
		return text
	}
	for i, r := range text {
		if width -= runeColumns(r); width < 1 {
			return text[:i] + "…"
		}
	}
	return text
}

// Pad fills text out to a width.
func Pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-Columns(text)))
}

// runeColumns knows the main wide ranges. It only aligns columns, which is not
// worth a library's tables in every command's start-up.
func runeColumns(r rune) int {
	switch {
	case r < 0x300:
		return 1
	case unicode.In(r, unicode.Mn, unicode.Cf):
		return 0
	case r >= 0x2e80 && r <= 0xa4cf, r >= 0xac00 && r <= 0xd7a3, r >= 0xf900 && r <= 0xfaff,
		r >= 0xff01 && r <= 0xff60, r >= 0x1f300 && r <= 0x1faff, r >= 0x20000 && r <= 0x3ffff:
		return 2
	default:
		return 1
	}
}
