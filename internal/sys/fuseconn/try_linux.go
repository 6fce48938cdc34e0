package fuseconn

import "github.com/hanwen/go-fuse/v2/fuse"

// Try mounts an empty filesystem at dir as a sandbox would be, and unmounts it. Only
// that shows what a security module allows.
func Try(dir string) error {
	never := func() bool { return false }
	// With a type of its own, nothing takes it for a sandbox.
	conn := New(fuse.NewDefaultRawFileSystem(), Options{Type: "snapfs-trial", WritesWait: never, Idle: never})
	if err := conn.Mount(dir); err != nil {
		return err
	}
	return conn.Close()
}
