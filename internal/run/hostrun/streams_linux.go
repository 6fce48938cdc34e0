package hostrun

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"time"

	"golang.org/x/sys/unix"
)

// streams are a command's standard streams. Unlike with os/exec, finishing them
// neither waits for a leftover process that holds a pipe nor drops output.
type streams struct {
	child   [3]*os.File
	opened  []*os.File // those of child that are ours to close
	input   *os.File
	outputs []output
}

type output struct {
	pipe *os.File
	done chan error
}

func openStreams(spec Spec) (s *streams, err error) {
	s = &streams{}
	if s.child[0], err = s.reader(spec.Stdin); err == nil {
		s.child[1], err = s.writer(spec.Stdout)
	}
	if err == nil {
		s.child[2] = s.child[1]
		if spec.Stderr == nil || !reflect.ValueOf(spec.Stderr).Comparable() || spec.Stderr != spec.Stdout {
			s.child[2], err = s.writer(spec.Stderr)
		}
	}
	if err != nil {
		s.closeChildEnds()
		return nil, errors.Join(err, s.finish())
	}
	return s, nil
}

func (s *streams) null() (*os.File, error) {
	f, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	s.opened = append(s.opened, f)
	return f, err
}

func (s *streams) reader(from io.Reader) (*os.File, error) {
	if from == nil {
		return s.null()
	}
	if f, ok := from.(*os.File); ok {
		return f, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.opened, s.input = append(s.opened, r), w
	go func() {
		_, _ = io.Copy(w, from) // a command need not read its input
		_ = w.Close()
	}()
	return r, nil
}

func (s *streams) writer(to io.Writer) (*os.File, error) {
	if to == nil {
		return s.null()
	}
	if f, ok := to.(*os.File); ok {
		return f, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	out := output{pipe: r, done: make(chan error, 1)}
	s.opened, s.outputs = append(s.opened, w), append(s.outputs, out)
	go out.copyTo(to)
	return w, nil
}

func (o output) copyTo(to io.Writer) {
	defer func() { _ = o.pipe.Close() }()
	// Hiding ReadFrom keeps the deadline's error from reaching the caller's writer.
	_, err := io.Copy(struct{ io.Writer }{to}, o.pipe)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		o.done <- err
		return
	}
	_ = o.pipe.SetReadDeadline(time.Time{})
	_, err = io.CopyN(to, o.pipe, buffered(o.pipe))
	o.done <- err
	// A leftover process would die of SIGPIPE if nobody read on.
	_, _ = io.Copy(io.Discard, o.pipe)
}

func buffered(pipe *os.File) int64 {
	var n uint32
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = unix.IoctlGetUint32(int(fd), unix.TIOCINQ) })
	}
	return int64(n)
}

func (s *streams) fds() []uintptr {
	return []uintptr{s.child[0].Fd(), s.child[1].Fd(), s.child[2].Fd()}
}

func (s *streams) closeChildEnds() {
	for _, f := range s.opened {
		_ = f.Close()
	}
}

// finish delivers what has been written so far.
func (s *streams) finish() (err error) {
	if s.input != nil {
		_ = s.input.Close()
	}
	for _, out := range s.outputs {
		_ = out.pipe.SetReadDeadline(time.Now())
		if failure := <-out.done; failure != nil {
			err = fmt.Errorf("pass on the command's output: %w", failure)
		}
	}
	return err
}
