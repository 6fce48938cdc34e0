// Package names holds the rule for the names that users give to things, which
// also become names of directories, refs and branches.
package names

import (
	"path/filepath"
	"strings"
	"unicode"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// MaxLength is the most bytes that a name may have.
const MaxLength = 100

// Allowed reports whether r may stand in a name.
func Allowed(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-", r)
}

// Check says why name cannot name a thing of the given kind.
func Check(kind, name string) error {
	if name == "" || len(name) > MaxLength || name[0] == '-' || name[0] == '.' ||
		strings.ContainsFunc(name, func(r rune) bool { return !Allowed(r) }) {
		return api.Errorf(api.ErrInvalid,
			"%s cannot name a %s\nUse up to %d letters, digits, dots, dashes and underscores, with no dot or dash in front.",
			phrase.Quote(name), kind, MaxLength)
	}
	return nil
}

// After suggests a name after the last part of a path. It leaves room for a
// number behind it.
func After(path string) string {
	name := strings.Map(func(r rune) rune {
		if Allowed(r) {
			return r
		}
		return '-'
	}, filepath.Base(path))
	name = strings.ToValidUTF8(name[:min(len(name), MaxLength-10)], "")
	if name = strings.Trim(name, ".-"); name == "" {
		return "sandbox"
	}
	return name
}

// WorktreePrefix is how the name of a sandbox begins if it stands in for an agent's
// worktree of the project at source.
func WorktreePrefix(source string) string {
	const maxProject = 40 // leaves room for the rest
	project := filepath.Base(source)
	return After(project[:min(len(project), maxProject)]) + "-wt-"
}

// IsWorktree reports whether a sandbox of source has the name of a worktree.
func IsWorktree(name, source string) bool { return strings.HasPrefix(name, WorktreePrefix(source)) }
