package fuseconn

import (
	"errors"
	"sync"
	"time"
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

const (
	maxTransfer   = 1 << 20
	maxBackground = 64
	// bufferSize holds the largest request or reply with its headers.
	bufferSize = maxTransfer + 8192
	// linger is how many milliseconds an idle reader keeps its buffers.
	linger = 100
	// quickRead is the longest read that is not worth a goroutine.
	quickRead = 64 << 10
	// A thread that has sent soleRun requests in a row is taken for the mount's only
	// user. Its fsync keeps the reader for up to syncPatience.
	soleRun      = 32
	syncPatience = 2 * time.Millisecond
)

// The requests that the reader tells apart.
const (
	opSetAttr   = 4
	opRead      = 15
	opWrite     = 16
	opFsync     = 20
	opFlush     = 25
	opInit      = 26
	opFsyncDir  = 30
	opInterrupt = 36
	opFallocate = 43
	opCopyRange = 47
)

// exchange is the memory for one request and its reply.
type exchange struct {
	in, out [bufferSize]byte
}

var exchanges = sync.Pool{New: func() any { return new(exchange) }}

func (x *exchange) header() *fuse.InHeader { return (*fuse.InHeader)(unsafe.Pointer(&x.in)) }

// serve is the one reader. It answers quick requests itself, which spares them
// a switch of threads. A request that turns out to be slow starts a successor.
func (c *Conn) serve() {
	for c.await(-1) {
		x := exchanges.Get().(*exchange)
		for size := c.next(x); size > 0; size = c.next(x) {
			if !c.handle(x, size) {
				exchanges.Put(x)
				return
			}
		}
		exchanges.Put(x)
	}
}

// handle answers a request, and reports whether this goroutine is still the reader.
func (c *Conn) handle(x *exchange, size int) bool {
	// The count must come before another reader can take the next request.
	if concernsPages(x.header().Opcode) {
		c.traffic.begun.Add(1)
		defer c.traffic.ended.Add(1)
	}
	alone := c.reader.begin(x)
	switch opcode := x.header().Opcode; {
	case alone && (opcode == opFsync || opcode == opFsyncDir):
		// A database syncs all the time, and a new reader would add much to each sync.
		defer time.AfterFunc(syncPatience, c.Relieve).Stop()
	case c.slow(x):
		c.Relieve()
	}
	c.answer(x, size)
	return c.reader.end(x)
}

// reader knows which request the reader is answering itself.
type reader struct {
	mu        sync.Mutex
	answering *exchange // nil between requests
	// sender is the thread that sent the last run requests.
	sender uint32
	run    int
}

// begin reports whether the sender of x seems to be the mount's only user.
func (r *reader) begin(x *exchange) (alone bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answering = x
	// The kernel's own requests, such as FORGET, name no thread.
	if sender := x.header().Pid; sender != r.sender && sender != 0 {
		r.sender, r.run = sender, 0
	}
	r.run = min(r.run+1, soleRun)
	return r.run == soleRun && x.header().Pid != 0
}

// end reports whether the goroutine that answered x is still the reader.
func (r *reader) end(x *exchange) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answering != x {
		return false
	}
	r.answering = nil
	return true
}

// Relieve starts a new reader if the present one is answering a request. A
// request calls it before it waits, so that the others are served meanwhile. A
// needless call does no harm.
func (c *Conn) Relieve() {
	c.reader.mu.Lock()
	defer c.reader.mu.Unlock()
	if c.reader.answering != nil {
		c.reader.answering = nil
		c.serving.Go(c.serve)
	}
}

// await reports whether a request may have come within that many milliseconds,
// or without limit if they are negative.
func (c *Conn) await(timeout int) bool {
	fds := []unix.PollFd{{Fd: int32(c.fd), Events: unix.POLLIN}, {Fd: int32(c.stop), Events: unix.POLLIN}}
	n, _ := unix.Poll(fds, timeout)
	return n != 0 && !c.stopping.Load()
}

// next reads a request and returns its size, or zero if none comes soon.
func (c *Conn) next(x *exchange) int {
	for c.spinner.reset(); !c.stopping.Load(); {
		size, err := c.transfer(unix.SYS_READ, x.in[:])
		switch {
		case err == nil:
			c.spinner.found()
			return size
		case errors.Is(err, unix.EAGAIN):
			if !c.idle() && !c.spinner.again() && !c.await(linger) {
				return 0
			}
		case errors.Is(err, unix.EINTR), errors.Is(err, unix.ENOENT):
		default: // unmounted or aborted
			c.stopping.Store(true)
		}
	}
	return 0
}

// transfer reads a request or writes a reply, neither of which waits. So the runtime
// is not told of the call. It would hand this thread's work to another whenever the
// program that a reply wakes is run first.
func (c *Conn) transfer(call uintptr, buf []byte) (int, error) {
	size, _, errno := unix.RawSyscall(call, uintptr(c.fd), uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)))
	if errno != 0 {
		return 0, errno
	}
	return int(size), nil
}

func (c *Conn) idle() bool {
	defer func() {
		if r := recover(); r != nil {
			c.opts.Protocol.PanicHandler(r)
		}
	}()
	return c.opts.Idle()
}

func (c *Conn) slow(x *exchange) bool {
	switch x.header().Opcode {
	case opRead:
		return (*fuse.ReadIn)(unsafe.Pointer(&x.in)).Size > quickRead
	case opWrite, opFallocate:
		return c.opts.WritesWait()
	case opFsync, opFsyncDir, opCopyRange:
		return true
	}
	return false
}

func (c *Conn) answer(x *exchange, size int) {
	h := *x.header()
	if h.Opcode == opInterrupt {
		return // the request that it names is answered soon anyway
	}
	// After one refusal no FLUSH is sent again. A dying process that closes its
	// files in its own mount would wait for ever for the answer.
	status := fuse.ENOSYS
	if h.Opcode != opFlush {
		size, status = c.server.HandleRequest([][]byte{x.in[:size]}, [][]byte{x.out[:]})
	}
	if !status.Ok() {
		size = int(unsafe.Sizeof(fuse.OutHeader{}))
		*(*fuse.OutHeader)(unsafe.Pointer(&x.out)) = fuse.OutHeader{Length: uint32(size), Status: -int32(status), Unique: h.Unique}
	}
	if size > 0 {
		// This fails only if the request or the connection is gone.
		_, _ = c.transfer(unix.SYS_WRITE, x.out[:size])
	}
	if h.Opcode == opInit {
		close(c.ready)
	}
}
