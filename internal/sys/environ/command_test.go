package environ

import (
	"strings"
	"testing"
)

func TestCommandGetsItsEnvironmentLessThePassphrase(t *testing.T) {
	t.Setenv(Passphrase, "made up")
	t.Setenv("OWNER", "this process")
	for _, c := range []struct {
		env        []string
		owner, pwd string
	}{
		{nil, "this process", "/"},
		{[]string{}, "", ""},
		{[]string{Passphrase + "=alone"}, "", ""},
		{[]string{Passphrase + "=one", "OWNER=a caller", Passphrase + "=two"}, "a caller", ""},
	} {
		out, err := Command(t.Context(), "/", c.env, "env").Output()
		got := List(strings.Split(string(out), "\n"))
		if err != nil || got.Get("OWNER") != c.owner || got.Get("PWD") != c.pwd || got.Get(Passphrase) != "" {
			t.Errorf("with %q: got %q, %q and %q (%v)", c.env, got.Get("OWNER"), got.Get("PWD"), got.Get(Passphrase), err)
		}
	}
}
