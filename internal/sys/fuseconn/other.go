//go:build !linux

package fuseconn

import "fmt"

// Available reports that mounts need Linux.
func Available() error { return fmt.Errorf("%w: mounts need Linux", ErrUnavailable) }

// Try reports that mounts need Linux.
func Try(string) error { return Available() }

// ClearDead has nothing to clear where nothing can be mounted.
func ClearDead(_, _ string) error { return nil }

// DeadMounts lists nothing, since there are no mounts.
func DeadMounts(string) []string { return nil }

// OthersAllowed reports true, since there is no mount to keep anyone out of.
func OthersAllowed() bool { return true }
