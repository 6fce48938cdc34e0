// Package keeper is the process between hostrun and a command. It sets up the
// command's view of the filesystem, starts it, and adopts its orphans, so that
// all of them can be found and ended without process-wide state in the caller.
//
// A keeper is the calling program started again under a special name. This
// package's init recognises the name and never returns. It imports little, so
// that few other packages are initialised first.
package keeper
