package database

import (
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

type tokenKind int

const (
	word tokenKind = iota
	quotedName
	literal
	comment
	symbol
)

type token struct {
	kind       tokenKind
	start, end int
}

// statement is a user's text, cut into tokens as its database would.
type statement struct {
	text   string
	tokens []token
}

func parse(text string, postgres bool) statement {
	s := statement{text: text}
	for at := 0; at < len(text); {
		if strings.IndexByte(" \t\n\v\f\r", text[at]) >= 0 {
			at++
			continue
		}
		kind, n := scan(text[at:], postgres)
		s.tokens = append(s.tokens, token{kind, at, at + n})
		at += n
	}
	return s
}

// scan measures the token that text begins with. One that is not closed runs to the end.
func scan(text string, postgres bool) (tokenKind, int) {
	switch c := text[0]; {
	case strings.HasPrefix(text, "--"):
		if end := strings.IndexFunc(text, func(r rune) bool { return r == '\n' || postgres && r == '\r' }); end >= 0 {
			return comment, end
		}
		return comment, len(text)
	case strings.HasPrefix(text, "/*"):
		return comment, commentEnd(text, postgres)
	case c == '\'':
		return literal, quoteEnd(text, false)
	case postgres && (strings.HasPrefix(text, "e'") || strings.HasPrefix(text, "E'")):
		return literal, 1 + quoteEnd(text[1:], true)
	case c == '"', c == '`' && !postgres:
		return quotedName, quoteEnd(text, false)
	case c == '[' && !postgres:
		return quotedName, through(text, 1, "]")
	case c == '$' && postgres:
		if tag, _, ok := strings.Cut(text[1:], "$"); ok && wordEnd(tag) == len(tag) {
			return literal, through(text, len(tag)+2, text[:len(tag)+2])
		}
	case wordEnd(text[:1]) == 1:
		return word, wordEnd(text)
	}
	return symbol, 1
}

func through(text string, from int, closer string) int {
	if i := strings.Index(text[from:], closer); i >= 0 {
		return from + i + len(closer)
	}
	return len(text)
}

func wordEnd(text string) (n int) {
	for ; n < len(text); n++ {
		c := text[n]
		if letter := c | 0x20; (letter < 'a' || letter > 'z') && (c < '0' || c > '9') && c != '_' && c != '$' && c < 0x80 {
			break
		}
	}
	return n
}

func quoteEnd(text string, backslashes bool) int {
	for i := 1; i < len(text); i++ {
		if backslashes && text[i] == '\\' || text[i] == text[0] && i+1 < len(text) && text[i+1] == text[0] {
			i++
		} else if text[i] == text[0] {
			return i + 1
		}
	}
	return len(text)
}

func commentEnd(text string, nested bool) int {
	for i, depth := 2, 1; i+1 < len(text); i++ {
		if pair := text[i : i+2]; pair == "*/" {
			if i, depth = i+1, depth-1; depth == 0 {
				return i + 1
			}
		} else if nested && pair == "/*" {
			i, depth = i+1, depth+1
		}
	}
	return len(text)
}

// words returns the tokens in upper case, without comments and semicolons.
func (s statement) words() (words []string) {
	for _, t := range s.tokens {
		if text := s.text[t.start:t.end]; t.kind != comment && text != ";" {
			words = append(words, strings.ToUpper(text))
		}
	}
	return words
}

// vet refuses a statement that would take the transaction out of snapfs's hands.
// It need only look at the first: each connection refuses a second.
func (s statement) vet() error {
	words := s.words()
	switch {
	case len(words) == 0:
		return api.Errorf(api.ErrInvalid, "the statement is empty")
	case strings.Contains(s.text, "\x00"):
		return api.Errorf(api.ErrInvalid, "the statement holds a NUL byte")
	case slices.Contains([]string{"BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE"}, words[0]),
		len(words) > 1 && words[0] == "PREPARE" && words[1] == "TRANSACTION":
		return ownTransaction()
	}
	return nil
}

func ownTransaction() error {
	return api.Errorf(api.ErrInvalid,
		"the transaction and its savepoints are the sandbox itself, and no statement may begin, end or change them\nUse snapfs's own checkpoint, restore, rollback and commit.")
}

func severalStatements() error {
	return api.Errorf(api.ErrInvalid, "that is more than one statement, and none was run\nRun them one at a time.")
}
