package fusefs

import (
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/snapfs-go/snapfs/internal/sys/fuseconn"
)

func connect(v *View, dir string, opts MountOptions) (connection, error) {
	fs := &adapter{RawFileSystem: fuse.NewDefaultRawFileSystem(), view: v}
	conn := fuseconn.New(fs, fuseconn.Options{
		Type: fsType, Source: opts.Name, AllowOther: opts.AllowOther, NoDevices: opts.NoDevices, SelfUse: opts.Watchdog,
		WritesWait: v.pressed, Idle: v.readAhead,
		Protocol: fuse.MountOptions{
			EnableSymlinkCaching:     true,
			ExplicitDataCacheControl: true,
			EnableAcl:                true,
			// CAP_ATOMIC_O_TRUNC stays off: the truncation would travel in an OPEN,
			// and none is sent. KILLPRIV_V2 saves a GETXATTR before every write.
			ExtraCapabilities: fuse.CAP_NO_OPENDIR_SUPPORT | fuse.CAP_HANDLE_KILLPRIV_V2 |
				fuse.CAP_DONT_MASK | fuse.CAP_SETXATTR_EXT,
			DisabledCapabilities: fuse.CAP_PASSTHROUGH,
		},
	})
	fs.conn = conn
	if err := v.attachKernel(conn); err != nil {
		return nil, err
	}
	if err := conn.Mount(dir); err != nil {
		return nil, err
	}
	return conn, nil
}
