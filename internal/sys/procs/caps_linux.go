package procs

import "golang.org/x/sys/unix"

// MayMount reports whether this process may mount, and make a mount namespace,
// by itself. Where the system will not say, only trying can tell.
func MayMount() bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err != nil || sets[0].Effective&(1<<unix.CAP_SYS_ADMIN) != 0
}
