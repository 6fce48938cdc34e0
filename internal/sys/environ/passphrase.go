package environ

import (
	"slices"
	"strings"
)

// Passphrase names the variable that holds the passphrase of encrypted remotes.
const Passphrase = "SNAPFS_REMOTE_PASSPHRASE"

// ForChild returns env without the passphrase, which no program that snapfs starts is
// to inherit. Nil stays nil.
func ForChild(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(variable string) bool { return strings.HasPrefix(variable, Passphrase+"=") })
}
