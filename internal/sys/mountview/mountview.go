// Package mountview tells how this process sees sandboxes, which is not how
// the daemon does if the two are in different mount namespaces.
package mountview

import (
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
)

// Sees reports whether the sandbox is where the daemon says that it is.
func Sees(sandbox api.Sandbox) bool {
	if sandbox.Strategy == "snapshot" && sandbox.Path != "" {
		return Inside(string(sandbox.Path))
	}
	_, err := os.Stat(string(sandbox.Path))
	return err == nil || sandbox.Path == ""
}

// Stranded reports whether this process, whose working directory has the path
// cwd, is not in what stands there now: it is under a newer mount, or in a dead one.
func Stranded(cwd string) bool {
	here, err := os.Stat(".")
	there, thereErr := os.Stat(cwd)
	return thereErr == nil && (err != nil || !os.SameFile(here, there))
}

// Inside reports whether an absolute path, which need not exist, lies in a
// snapfs mount.
func Inside(path string) bool {
	var stat unix.Stat_t
	for unix.Stat(path, &stat) != nil {
		if path == filepath.Dir(path) {
			return false
		}
		path = filepath.Dir(path)
	}
	mounts, _ := mounttab.Own() // without a table, there are no snapfs mounts
	return slices.ContainsFunc(mounts, func(m mounttab.Mount) bool {
		return m.Device == mounttab.Device(uint64(stat.Dev)) && m.Type == mounttab.Snapfs
	})
}
