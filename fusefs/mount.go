package fusefs

import (
	"errors"
	"sync"

	"github.com/snapfs-go/snapfs/internal/sys/fuseconn"
)

// ErrUnavailable reports that this process cannot mount FUSE filesystems, or
// not as asked. The error that wraps it says what is missing.
var ErrUnavailable = fuseconn.ErrUnavailable

// fsType follows "fuse." in the type of our mounts.
const fsType = "snapfs"

// MountOptions say how a view is mounted.
type MountOptions struct {
	// Name is the source shown in /proc/mounts.
	Name string
	// AllowOther lets other users in, as far as the files' permissions go.
	AllowOther bool
	// NoDevices keeps device files from working, even in a mount of root's.
	NoDevices bool
	// Watchdog must be set by a process that does I/O on the mount itself. It
	// keeps Go's poller from deadlocking on the mount's files, and starts a tiny
	// process that ends the connection if this one dies, so that nothing hangs.
	//
	// Two things can still deadlock such a process: using a memory mapping of
	// the mount, and starting a process whose program or directory lies in it.
	// Start a shell elsewhere instead, and have it change directory.
	Watchdog bool
}

// notifier tells the kernel to drop parts of its caches.
type notifier interface {
	ForgetName(dir uint64, name string)
	ForgetFile(dir uint64, name string, file uint64)
	ForgetAllNames()
	ForgetAttrs(node uint64)
	// ForgetContent first writes back the pages that mappings have changed.
	ForgetContent(node uint64)
	// Announce tells the programs that watch the mount what has changed.
	Announce(changes []fuseconn.Change)
	// Relieve has other requests served while the present one waits.
	Relieve()
}

// connection is a mount that is being served.
type connection interface {
	notifier
	Clean() bool
	Close() error
	Done() <-chan struct{}
}

// Mounted is a mounted view.
type Mounted struct {
	view *View
	conn connection

	closing sync.Once
	err     error
}

// Available reports whether this process can mount a view. Its error wraps
// [ErrUnavailable].
func Available() error { return fuseconn.Available() }

// ClearDead detaches the snapfs mounts at dir whose server has died. It leaves
// live ones and other filesystems alone.
func ClearDead(dir string) error { return fuseconn.ClearDead(dir, fsType) }

// DeadMounts lists the snapfs mounts whose server has died.
func DeadMounts() []string { return fuseconn.DeadMounts(fsType) }

// Mount serves v at the directory dir, and returns once it can be used there. A
// view has one mount at a time.
func Mount(v *View, dir string, opts MountOptions) (*Mounted, error) {
	conn, err := connect(v, dir, opts)
	if err != nil {
		return nil, err
	}
	return &Mounted{view: v, conn: conn}, nil
}

// Close detaches the mount and ends its connection, without waiting for the
// processes or namespaces that still use it. What they stored through shared
// mappings is first written to the view. Afterwards no request touches the view.
// It waits for requests under way, and so for [Options.Sync].
func (m *Mounted) Close() error {
	m.closing.Do(func() {
		select {
		case <-m.Done():
		default:
			for _, id := range m.view.pagedFiles() {
				m.conn.ForgetContent(id)
			}
		}
		m.err = m.conn.Close()
	})
	return m.err
}

// Clean reports whether the view has all that programs stored through shared
// mappings before the call. It is quick, and false means only that this is not
// certain, as while files are being read or written. It waits for the kernel, so
// the caller must hold no lock that [Options] callbacks take.
func (m *Mounted) Clean() bool { return m.conn.Clean() }

// Done is closed when the connection has ended, by Close or from outside.
func (m *Mounted) Done() <-chan struct{} { return m.conn.Done() }

// attachKernel claims the view for a mount.
func (v *View) attachKernel(kernel notifier) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.closed {
		return ErrClosed
	}
	if v.kernel != nil {
		return errors.New("the view is mounted already")
	}
	v.kernel = kernel
	return nil
}

// detachKernel drops every reference of a kernel that has gone.
func (v *View) detachKernel() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.kernel = nil
	for _, n := range v.nodes {
		n.lookups, n.paged = 0, false
		if n.dir != nil {
			n.dir.unsure = nil
			v.dropListing(n)
		}
	}
	for _, n := range v.nodes {
		v.prune(n)
	}
}

// pagedFiles lists the files that a program may have mapped.
func (v *View) pagedFiles() (ids []uint64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for id, n := range v.nodes {
		if n.paged && !v.gone(n) {
			ids = append(ids, id)
		}
	}
	return ids
}
