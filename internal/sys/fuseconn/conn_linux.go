package fuseconn

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
	"golang.org/x/sys/unix"
)

// Options describe a mount. The kernel always checks permissions itself.
type Options struct {
	// Type follows "fuse." in the mount table, and Source is the first column.
	Type, Source string
	AllowOther   bool
	// NoDevices does for root what always holds for other users.
	NoDevices bool
	// SelfUse says that this process will do I/O on the mount.
	SelfUse bool
	// WritesWait reports whether a write would now take long.
	WritesWait func() bool
	// Idle is called while no request waits, and reports whether it found work.
	Idle func() bool
	// Protocol holds the capabilities to negotiate.
	Protocol fuse.MountOptions
}

// Conn is one mount and its connection.
type Conn struct {
	fs     fuse.RawFileSystem
	opts   Options
	server *fuse.ProtocolServer

	dir string
	// device is the number that the kernel gave the mounted filesystem.
	device uint64

	// fdMu keeps the descriptors open for those, other than the serving
	// goroutines, who use them. They hold it for reading.
	fdMu sync.RWMutex
	open bool
	fd   int
	// stop is an eventfd that wakes the reader once stopping is set.
	stop     int
	stopping atomic.Bool

	// serving counts the goroutines that read or answer requests.
	serving sync.WaitGroup
	reader  reader
	traffic traffic
	spinner spinner       // the reader's alone
	ready   chan struct{} // closed when INIT is answered
	done    chan struct{}

	announcements announcements
	acting        atomic.Pointer[Act]

	// watch starts dog, once. Its caller holds fdMu.
	watch func() error
	dog   *watchdog
}

// New returns a connection for fs that is not mounted yet.
func New(fs fuse.RawFileSystem, opts Options) *Conn {
	p := &opts.Protocol
	p.Name, p.MaxWrite, p.MaxBackground = opts.Type, maxTransfer, maxBackground
	p.Logger = log.New(io.Discard, "", 0) // it would name each request that it does not know
	p.PanicHandler = func(r any) fuse.Status {
		log.Printf("panic while serving %s: %v\n%s", opts.Source, r, debug.Stack())
		return fuse.EIO
	}
	c := &Conn{
		fs: fs, opts: opts, server: fuse.NewProtocolServer(fs, p),
		ready: make(chan struct{}), done: make(chan struct{}),
	}
	c.watch = sync.OnceValue(c.startWatchdog)
	return c
}

// Mount mounts the filesystem at dir and returns once it can be used. Its
// OnUnmount is called after its last request, even if Mount fails.
func (c *Conn) Mount(dir string) error {
	if err := c.attach(dir); err != nil {
		c.fs.OnUnmount()
		return fmt.Errorf("mount %s: %w", dir, err)
	}
	c.serving.Go(c.serve)
	go c.end()
	var err error
	select {
	case <-c.ready:
		c.widenReadAhead()
		if c.opts.SelfUse {
			err = c.prepareSelfUse()
		}
	case <-c.done:
		err = errors.New("the kernel ended the connection")
	}
	if err != nil {
		return errors.Join(fmt.Errorf("mount %s: %w", dir, err), c.Close())
	}
	return nil
}

func (c *Conn) attach(dir string) (err error) {
	if c.dir, err = resolve(dir); err != nil {
		return err
	}
	stop, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return err
	}
	fd, err := mount(c.dir, &c.opts)
	if err != nil {
		_ = unix.Close(stop)
		return err
	}
	if c.device, err = deviceOf(c.dir); err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		return errors.Join(err, unix.Close(fd), unix.Close(stop), unmount(c.dir))
	}
	c.fdMu.Lock()
	defer c.fdMu.Unlock()
	c.fd, c.stop, c.open = fd, stop, true
	return nil
}

// widenReadAhead has large files read in fewer requests. Only root may ask for
// more than the kernel's 128 KiB, which work too.
func (c *Conn) widenReadAhead() {
	setting := fmt.Sprintf("/sys/class/bdi/%d:%d/read_ahead_kb", unix.Major(c.device), unix.Minor(c.device))
	_ = os.WriteFile(setting, []byte("512"), 0)
}

// prepareSelfUse makes it safe for this process to open files in the mount.
func (c *Conn) prepareSelfUse() (err error) {
	c.whileOpen(func() { err = c.watch() })
	if err != nil {
		return err
	}
	// Go adds each file that it opens to its poller, in a call that must not
	// block but that sends us a POLL. After one refusal the kernel stops asking.
	// The same goes for the FLUSH of close. go-fuse answers for this name itself.
	fd, err := unix.Open(filepath.Join(c.dir, ".go-fuse-epoll-hack"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.EACCES) {
		return nil // then no other file can be opened either
	} else if err != nil {
		return err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	}
	return errors.Join(err, unix.Close(fd))
}

// whileOpen calls fn unless the connection has ended or is ending.
func (c *Conn) whileOpen(fn func()) {
	c.fdMu.RLock()
	defer c.fdMu.RUnlock()
	if c.open && !c.stopping.Load() {
		fn()
	}
}

// end releases everything once the last request is answered.
func (c *Conn) end() {
	c.serving.Wait()
	c.fdMu.Lock()
	c.open = false
	c.dog.dismiss()
	// Closing the device is what fails the calls of those who still use the mount.
	_, _ = unix.Close(c.fd), unix.Close(c.stop)
	c.fdMu.Unlock()
	c.fs.OnUnmount()
	close(c.done)
}

// Done is closed when the connection has ended and no request is under way.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Close detaches the mount and ends the connection.
func (c *Conn) Close() error {
	err := c.detach()
	// A notification may be waiting for a request, so the reader must outlast it.
	c.fdMu.Lock()
	if c.open && !c.stopping.Swap(true) {
		_, _ = unix.Write(c.stop, []byte{1, 0, 0, 0, 0, 0, 0, 1})
	}
	c.fdMu.Unlock()
	<-c.done
	return err
}

func (c *Conn) detach() error {
	select {
	case <-c.done:
		// The device number may be another mount's by now.
		return ClearDead(c.dir, c.opts.Type)
	default:
	}
	if device, err := deviceOf(c.dir); err == nil && device == c.device {
		return unmount(c.dir)
	}
	// A rename of a directory above it takes a mount along. Among binds of it,
	// the table lists the original first.
	table, _ := mounttab.Own() // without one, there is nowhere else to look
	for _, m := range table {
		if m.Device == mounttab.Device(c.device) && m.Root == "/" {
			if device, err := deviceOf(m.Point); err == nil && device == c.device {
				return unmount(m.Point)
			}
		}
	}
	return nil
}
