package plugin

import (
	"cmp"
	"context"
	_ "embed" // for the host
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

//go:embed host.py
var host string

// command says how to run a plugin.
func command(c settings.Custom, opts Options) (*exec.Cmd, error) {
	args, err := arguments(c)
	if err != nil {
		return nil, err
	}
	program, err := exec.LookPath(args[0])
	switch {
	case err != nil && len(args) > 1:
		return nil, fmt.Errorf("cannot run the interpreter %s: install Python 3.9 or later, or name it with the python key", phrase.Quote(args[0]))
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%s is not executable: run chmod +x on it", phrase.Quote(args[0]))
	case err != nil:
		return nil, fmt.Errorf("there is no program %s: give its path, or for a Python module add a class", phrase.Quote(args[0]))
	}
	// The owner's directory may be a project, whose files must not become code,
	// or a mount, which must not be kept busy.
	cmd := environ.Command(context.Background(), "/", nil, program, args[1:]...)
	if opts.Dir != "" {
		if err := os.MkdirAll(opts.Dir, 0o700); err != nil {
			return nil, err
		}
		cmd.Env = append(cmd.Env, "SNAPFS_PLUGIN_DIR="+opts.Dir)
	}
	return cmd, nil
}

func arguments(c settings.Custom) ([]string, error) {
	python := c.Class != ""
	if filepath.IsAbs(c.Module) {
		info, err := os.Stat(c.Module)
		if err != nil {
			return nil, fmt.Errorf("cannot find %s: %w", phrase.Quote(c.Module), errors.Unwrap(err))
		}
		source := info.IsDir() || strings.HasSuffix(c.Module, ".py")
		if source && !python && (info.IsDir() || info.Mode()&0o111 == 0) {
			return nil, fmt.Errorf("%s needs a class, or else must be an executable that speaks the protocol", phrase.Quote(c.Module))
		}
		python = python && source
	}
	switch {
	case python:
		return []string{cmp.Or(c.Python, "python3"), "-X", "utf8", "-c", host, c.Module, c.Class, c.Dir}, nil
	case c.Python != "":
		return nil, errors.New("the python key is only for a Python module or .py file with a class")
	}
	return []string{c.Module}, nil
}
