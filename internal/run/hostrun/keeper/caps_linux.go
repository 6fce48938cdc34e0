package keeper

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// confinedRootCaps let root go on owning files and changing user, but not
// mount, trace, make devices or open files by handle.
const confinedRootCaps = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE

func dropCapabilities(confined bool) error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	// Emptying the inheritable set empties the ambient one too.
	var kept [2]unix.CapUserData
	switch {
	case os.Geteuid() != 0:
	case confined:
		if err := limitBoundingSet(); err != nil {
			return err
		}
		kept[0].Permitted = held[0].Permitted & confinedRootCaps
		kept[0].Effective = kept[0].Permitted
	default:
		return nil
	}
	return unix.Capset(&header, &kept[0])
}

// limitBoundingSet keeps root from getting its capabilities back at exec.
func limitBoundingSet() error {
	for c := uintptr(0); ; c++ {
		if uint64(confinedRootCaps)>>c&1 != 0 {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, c, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			return nil // past the last one
		} else if err != nil {
			return err
		}
	}
}
