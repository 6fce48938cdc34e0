package client

import (
	"cmp"
	"os"
	"path/filepath"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/config/xdg"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// The variables that choose a store and a sandbox when no flag does.
const (
	StoreVariable   = "SNAPFS_STORE"
	SandboxVariable = "SNAPFS_SANDBOX"
)

// WorkingDir returns the working directory with symlinks resolved, or "" if it is
// unknown. It avoids the filesystem, which may be a dead mount. If the directory has
// been deleted, it uses $PWD.
func WorkingDir() string {
	if dir, err := syscall.Getwd(); err == nil {
		return dir
	}
	dir := os.Getenv("PWD")
	if !filepath.IsAbs(dir) {
		return ""
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return dir
}

// Absolute makes a path absolute. An empty one stays empty.
func Absolute(path string) (string, error) {
	if path == "" || filepath.IsAbs(path) {
		return path, nil
	}
	dir := WorkingDir()
	if dir == "" {
		return "", api.Errorf(api.ErrNotFound, "cannot find %s: the working directory is gone; give an absolute path", phrase.Quote(path))
	}
	return filepath.Join(dir, path), nil
}

// FindStore returns the absolute path of the store: dir if it is given, else
// $SNAPFS_STORE, else that of the sandbox which this process is in, else
// $XDG_DATA_HOME/snapfs.
func FindStore(dir string) (string, error) {
	dir = cmp.Or(dir, os.Getenv(StoreVariable))
	if dir == "" {
		dir = cmp.Or(enclosingStore(), xdg.Store())
	}
	if dir == "" {
		return "", api.Errorf(api.ErrInvalid, "there is no default store, since HOME is not set; pass --store DIR or set %s", StoreVariable)
	}
	return Absolute(dir)
}

// FindCaller describes this user. Settings that are named must exist; the
// default ones need not.
func FindCaller(config string) (api.Caller, error) {
	if config == "" {
		config = xdg.Settings()
	} else if _, err := os.Stat(config); err != nil {
		return api.Caller{}, api.Errorf(api.ErrNotFound, "cannot read the settings: %w", err)
	}
	config, err := Absolute(config)
	return api.Caller{Home: api.Text(os.Getenv("HOME")), Config: api.Text(config)}, err
}
