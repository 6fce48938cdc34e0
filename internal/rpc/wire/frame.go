// Package wire holds what the server and the client must agree on besides the
// calls themselves: where the socket is, and the framed form of a reply.
//
// A request that accepts [Framed] gets, after the HTTP header and with no
// transfer encoding, a stream of frames:
//
//	+---------+-------------------------+---------+
//	| kind: 1 | length: 4, big-endian   | payload |
//	+---------+-------------------------+---------+
//
// Any number of output, note and progress frames precede one result or error
// frame. A stream without that last frame was cut. The HTTP status is 200,
// or 503 if the owner is leaving and did not look at the request.
//
// After the result of a held step, the client may send one line: its own
// process id and that of its command's keeper. If the client then dies, the
// owner sees the command ended before it records the step.
package wire

import (
	"encoding/binary"
	"io"
	"slices"
)

// Framed is the media type of a stream of frames.
const Framed = "application/vnd.snapfs.frames"

// Prefix precedes the name of a call in a request's path.
const Prefix = "/v1/"

// Kind says what a frame holds.
type Kind byte

// The kinds of frame. A reader skips any other.
const (
	Output   Kind = 'o' // raw content
	Note     Kind = 'n' // text for a person
	Progress Kind = 'p' // a notify.Progress in JSON
	Result   Kind = 'r' // the call's result in JSON
	Error    Kind = 'e' // an api.Error in JSON
)

// After the result of an exec call, frames go both ways. The client begins with
// [Input], empty if need be, and sends each further one only after [Taken], so
// that unread input never holds up a signal. The owner ends with a result or an
// error. If the connection closes first, the command's processes are ended.
const (
	Input    Kind = 'i' // from the client: standard input
	InputEnd Kind = 'd' // from the client
	Signal   Kind = 's' // from the client: a name, such as SIGINT
	Resize   Kind = 'z' // from the client: an api.TerminalSize in JSON

	Taken       Kind = 't' // from the owner
	ErrorOutput Kind = 'x' // from the owner: standard error, beside Output
)

const headerSize = 5

// WriteFrame writes one frame.
func WriteFrame(w io.Writer, kind Kind, payload []byte) error {
	header := [headerSize]byte{byte(kind)}
	binary.BigEndian.PutUint32(header[1:], uint32(len(payload)))
	if _, err := w.Write(header[:]); err != nil {
		return err
	}
	_, err := w.Write(payload)
	return err
}

// ReadFrame reads one frame. The payload reuses buf if it fits.
func ReadFrame(r io.Reader, buf []byte) (Kind, []byte, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, nil, err
	}
	size := int(binary.BigEndian.Uint32(header[1:]))
	// The buffer grows as bytes arrive, so that a false length allocates little.
	const step = 1 << 20
	for buf = buf[:0]; len(buf) < size; {
		have, more := len(buf), min(size-len(buf), max(step, len(buf)))
		buf = slices.Grow(buf, more)[:have+more]
		if _, err := io.ReadFull(r, buf[have:]); err != nil {
			return Kind(header[0]), nil, err
		}
	}
	return Kind(header[0]), buf, nil
}
