package container

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
)

func TestCredentialHelperDoesNotInheritThePassphrase(t *testing.T) {
	dir := t.TempDir()
	script := "#!/bin/sh\necho \"${" + environ.Passphrase + "-unset}\"\n"
	if err := os.WriteFile(filepath.Join(dir, "helper"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	l := logins{environ: []string{"PATH=" + dir, environ.Passphrase + "=made up"}}
	if out, err := l.runHelper(t.Context(), "helper", "registry.example"); err != nil || string(out) != "unset\n" {
		t.Errorf("the helper said %q, %v", out, err)
	}
}
