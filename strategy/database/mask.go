package database

import (
	"errors"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

const hidden = "***"

// secrets are the parts of a statement that are not to be stored or shown.
type secrets []string

// mask returns the statement as it may be stored. A password can be quoted
// within quotes, continued on the next line or listed far from its column's
// name, so every string from the first mention of one onwards is hidden.
func (s statement) mask() (shown string, found secrets) {
	words := s.words()
	aboutRole := len(words) > 1 && slices.Contains([]string{"ROLE", "USER", "GROUP"}, words[1])
	var b strings.Builder
	mentioned, expected, done := false, false, 0
	for _, t := range s.tokens {
		text := s.text[t.start:t.end]
		mentioned = mentioned || mentionsPassword(text)
		stand := "'" + hidden + "'"
		switch {
		case t.kind == comment:
			stand = "/* " + hidden + " */"
		case expected && t.kind != literal && !strings.EqualFold(text, "NULL"):
			// Its quotes were forgotten, so nothing tells where it ends.
			return strings.TrimSpace(b.String() + s.text[done:t.start] + stand), append(found, s.text[t.start:])
		default:
			expected = aboutRole && strings.EqualFold(text, "PASSWORD")
		}
		if mentioned && (t.kind == literal || t.kind == comment) {
			b.WriteString(s.text[done:t.start] + stand)
			found, done = append(found, text), t.end
		}
	}
	return strings.TrimSpace(b.String() + s.text[done:]), found
}

// mentionsPassword also knows a URL that has one.
func mentionsPassword(text string) bool {
	for _, rest := range strings.Split(text, "://")[1:] {
		if user, _, ok := strings.Cut(rest, "@"); ok && strings.Contains(user, ":") {
			return true
		}
	}
	return strings.Contains(strings.ToLower(text), "passw")
}

// scrub takes the secrets out of an error. A database quotes the text that it
// stumbled over, perhaps cut short or unescaped, so all that it quotes goes.
func (found secrets) scrub(err error) error {
	failure, ok := errors.AsType[*dbError](err)
	if !ok || len(found) == 0 {
		return err
	}
	message := failure.message
	if first := strings.IndexAny(message, `"'`); first >= 0 {
		message = message[:first] + `"` + hidden + `"` + message[strings.LastIndexAny(message, `"'`)+1:]
	}
	for _, secret := range found {
		if inner := strings.Trim(secret, `'"$`); len(inner) > 2 {
			message = strings.ReplaceAll(message, inner, hidden)
		}
	}
	return &dbError{kind: failure.kind, message: message}
}

// dbError is a database's own complaint. Its detail may show whole rows.
type dbError struct {
	kind            api.Kind
	message, detail string
}

func (e *dbError) Error() string { return strings.TrimSpace(e.message + "\n" + e.detail) }
func (e *dbError) Unwrap() error { return e.kind }
