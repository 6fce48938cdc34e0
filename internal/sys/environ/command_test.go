package environ

import (
	"strings"
	"testing"
)

func TestCommandWithholdsThePassphrase(t *testing.T) {
	t.Setenv(Passphrase, "made up")
	t.Setenv("OWNER", "this process")
	for want, env := range map[string][]string{
		"/, this process, unset": nil,
		"/, unset, unset":        {Passphrase + "=alone"},
		"/, a caller, unset":     {Passphrase + "=one", "OWNER=a caller", Passphrase + "=two"},
	} {
		out, err := Command(t.Context(), "/", env, "/bin/sh", "-c", `echo "$PWD, ${OWNER-unset}, ${`+Passphrase+`-unset}"`).Output()
		if got := strings.TrimSpace(string(out)); err != nil || got != want {
			t.Errorf("with %q: got %q, %v; want %q", env, got, err, want)
		}
	}
}
