package client

import (
	"os"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/rpc/wire"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
)

// EnclosingRun describes the "snapfs run" that this process is part of. The
// mount table is asked first, since agents strip the variables that a run sets.
func EnclosingRun() (mounttab.Label, bool) {
	mounts, _ := mounttab.Own() // without a table there are no namespaces either
	if m, ok := mounttab.InnermostRun(mounts); ok {
		return m.Label, true
	}
	if os.Getenv(wire.InsideRun) == "" {
		return mounttab.Label{}, false
	}
	return mounttab.Label{Sandbox: os.Getenv(SandboxVariable), Store: os.Getenv(StoreVariable), Run: true}, true
}

// enclosingStore returns the store of the sandbox that holds the working
// directory, or else that of the enclosing run, or else "".
func enclosingStore() string {
	mounts, _ := mounttab.Own() // without a table there are no mounts of snapfs
	if m, ok := mounttab.Holding(mounts, WorkingDir()); ok && (m.Run || isOwn(m.Store)) {
		return m.Store
	}
	run, _ := mounttab.InnermostRun(mounts)
	return run.Store
}

// isOwn reports whether a directory is this user's. Anyone can write any label
// on a mount of their own, and must not be able to redirect other users by it.
func isOwn(dir string) bool {
	var stat syscall.Stat_t
	return syscall.Stat(dir, &stat) == nil && int(stat.Uid) == os.Geteuid()
}

// SandboxInVariable returns $SNAPFS_SANDBOX, unless a run in another store set
// it. A sandbox of that name in this store would be the wrong one.
func SandboxInVariable(store string) string {
	name := os.Getenv(SandboxVariable)
	if name == "" {
		return ""
	}
	if run, ok := EnclosingRun(); ok && run.Sandbox == name && run.Store != "" && !run.InStore(store) {
		return ""
	}
	return name
}
