// Package fuseconn mounts a FUSE filesystem and carries its requests.
//
// It uses go-fuse for the protocol but owns the device itself. That lets it end
// a connection that others still use, poll briefly instead of sleeping between
// the requests of a busy program, and hold no buffer while it is idle.
package fuseconn

import "errors"

// ErrUnavailable reports that this process cannot mount, or not as asked.
var ErrUnavailable = errors.New("FUSE is not available")
