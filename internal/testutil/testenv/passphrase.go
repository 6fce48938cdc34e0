package testenv

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
)

// WithholdsPassphrase fails the test unless call starts the named program from PATH, and
// does so without the passphrase of encrypted remotes. A stand-in runs in its place.
func WithholdsPassphrase(t *testing.T, program string, call func()) {
	t.Helper()
	dir := t.TempDir()
	script := "#!/bin/sh\necho \"${" + environ.Passphrase + "-unset}\" >\"$0.saw\"\n"
	if err := os.WriteFile(filepath.Join(dir, program), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv(environ.Passphrase, "made up")
	call()
	if saw, err := os.ReadFile(filepath.Join(dir, program+".saw")); err != nil || string(saw) != "unset\n" {
		t.Errorf("for the passphrase, %s saw %q (%v)", program, saw, err)
	}
}
