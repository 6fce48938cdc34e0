//go:build !linux

package wire

import (
	"os"
	"path/filepath"
)

// shortcut returns a short path to dir that works until it is released.
func shortcut(dir string) (path string, release func(), err error) {
	tmp, err := os.MkdirTemp("/tmp", "snapfs")
	if err != nil {
		return "", nil, err
	}
	release = func() { _ = os.RemoveAll(tmp) }
	path = filepath.Join(tmp, "store")
	if err := os.Symlink(dir, path); err != nil {
		release()
		return "", nil, err
	}
	return path, release, nil
}
