// Package gitquote puts names in C's quotes where git needs them. Go's own
// quoting will not do, since git knows neither \x nor \u.
package gitquote

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Name quotes a name as git does by default, leaving only ASCII.
func Name(name string) string {
	return quote(name, false, func(r rune) bool { return r >= ' ' && r <= '~' })
}

// InPatch quotes a name for a patch's header. Printable UTF-8 stays as it is.
func InPatch(name string) string {
	// Git cannot split a header whose bare names have a space before a slash.
	return quote(name, strings.Contains(name, " /"), func(r rune) bool { return r != utf8.RuneError && unicode.IsPrint(r) })
}

func quote(name string, always bool, plain func(rune) bool) string {
	const special, letters = "\a\b\t\n\v\f\r\"\\", `abtnvfr"\`
	out := make([]byte, 0, len(name))
	for rest := name; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		if i := strings.IndexRune(special, r); i >= 0 {
			out = append(out, '\\', letters[i])
		} else if plain(r) {
			out = append(out, rest[:size]...)
		} else {
			for _, b := range []byte(rest[:size]) {
				out = fmt.Appendf(out, `\%03o`, b)
			}
		}
		rest = rest[size:]
	}
	if len(out) == len(name) && !always {
		return name
	}
	return `"` + string(out) + `"`
}
