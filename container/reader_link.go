package container

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
)

// frameKind says what a message between a reader and its owner holds. Both are the
// same program, so the format may change freely.
type frameKind byte

const (
	frameReady    frameKind = iota // The reader has started.
	frameScan                      // The owner sends a directoryScan, as JSON.
	framePut                       // The reader sends a hash and its object. There is no answer.
	framePutRaw                    // The same, for an object that is not worth compressing.
	frameGet                       // The reader sends a hash, and waits for frameObject or frameFailed.
	frameObject                    // The owner sends an object.
	frameDone                      // The reader sends the directoryScan back.
	frameFailed                    // Either side says why it could not do what was asked.
	frameUnusable                  // The reader says why the directories cannot tell what changed.
)

// maxFrame is far above the size of any object.
const maxFrame = 64 << 20

// link carries frames: a kind, a length in four bytes, and that much data.
type link struct {
	in   *bufio.Reader
	out  *bufio.Writer
	data []byte
}

func newLink(in io.Reader, out io.Writer) *link {
	return &link{in: bufio.NewReaderSize(in, 64<<10), out: bufio.NewWriterSize(out, 64<<10)}
}

// send writes a frame of the parts. It may stay in the buffer until the next sendNow.
func (l *link) send(kind frameKind, parts ...[]byte) error {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	// The writer's first error sticks, so the last one tells.
	_, err := l.out.Write(binary.BigEndian.AppendUint32([]byte{byte(kind)}, uint32(size)))
	for _, part := range parts {
		_, err = l.out.Write(part)
	}
	return err
}

func (l *link) sendNow(kind frameKind, data []byte) error {
	if err := l.send(kind, data); err != nil {
		return err
	}
	return l.out.Flush()
}

// receive returns the next frame, whose data is valid until the next call.
func (l *link) receive() (frameKind, []byte, error) {
	var header [5]byte
	if _, err := io.ReadFull(l.in, header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > maxFrame {
		return 0, nil, fmt.Errorf("unexpected output, which begins with %q", header)
	}
	l.data = append(l.data[:0], make([]byte, size)...)
	_, err := io.ReadFull(l.in, l.data)
	return frameKind(header[0]), l.data, err
}
