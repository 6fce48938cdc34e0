package fuseconn

import (
	"errors"
	"sync"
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
)

// The requests that the reader tells apart.
const (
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
			c.reader.begin(x)
			if c.slow(x) {
				c.Relieve()
			}
			c.answer(x, size)
			if !c.reader.end(x) {
				exchanges.Put(x)
				return
			}
		}
		exchanges.Put(x)
	}
}

// reader knows which request the reader is answering itself.
type reader struct {
	mu        sync.Mutex
	answering *exchange // nil between requests
}

func (r *reader) begin(x *exchange) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answering = x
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
		size, err := unix.Read(c.fd, x.in[:])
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
		_, _ = unix.Write(c.fd, x.out[:size])
	}
	if h.Opcode == opInit {
		close(c.ready)
	}
}
