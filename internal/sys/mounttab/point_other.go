//go:build !linux

package mounttab

// MayBePoint reports true, since only Linux can rule a path out.
func MayBePoint(string) bool { return true }
