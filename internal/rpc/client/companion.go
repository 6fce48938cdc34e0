package client

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

const companion = "snapfsd"

// findCompanion finds snapfsd, the program that holds the engine: beside this
// program's real path, or else on PATH.
func findCompanion() (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), companion)); err == nil {
			return path, nil
		}
	}
	if path, err := exec.LookPath(companion); err == nil {
		return path, nil
	}
	return "", api.Errorf(api.ErrUnavailable, "cannot find %s beside %s or on PATH\n"+
		"Install both programs in one directory, as \"make install\" does.", companion, phrase.Quote(self))
}

// ExecCompanion replaces this process with one of snapfsd's commands. It
// returns only if that fails.
func ExecCompanion(args ...string) error {
	program, err := findCompanion()
	if err != nil {
		return err
	}
	err = syscall.Exec(program, append([]string{program}, args...), os.Environ())
	return api.Errorf(api.ErrUnavailable, "cannot run %s: %w", phrase.Quote(program), err)
}
