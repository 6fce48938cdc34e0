package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

const (
	// A call that reaches an owner that is shutting down is retried. The pauses double
	// from the first to the last, and take about eight seconds in all.
	firstPause, lastPause = time.Millisecond, 4096 * time.Millisecond
	// cancelTimeout is how long the outcome of a cancelled call is awaited.
	cancelTimeout = 10 * time.Second
	uploadChunk   = 256 << 10
)

// errNotReceived says that the owner did not carry a request out, so it is safe to
// send again.
const errNotReceived api.Kind = "unheard"

type request struct {
	target string
	body   []byte
	upload io.Reader // in place of body
	output io.Writer
	result any
}

// exchange sends a request, reads up to its result and returns the open connection.
func (c Client) exchange(ctx context.Context, req request) (*net.UnixConn, error) {
	for pause := firstPause; ; pause *= 2 {
		conn, err := c.connect(ctx)
		if err == nil {
			if err = c.converse(ctx, conn, req); err == nil {
				return conn, nil
			}
			_ = conn.Close()
		}
		if !errors.Is(err, errNotReceived) {
			return nil, err
		}
		if pause > lastPause {
			return nil, api.Errorf(api.ErrUnavailable, "the daemon keeps leaving before it answers; see %s", phrase.Quote(wire.Log(c.Store)))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c Client) converse(ctx context.Context, conn *net.UnixConn, req request) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// Closing our writing side tells the owner to cancel the call.
	defer context.AfterFunc(ctx, func() {
		_ = conn.CloseWrite()
		_ = conn.SetReadDeadline(time.Now().Add(cancelTimeout))
	})()

	watched := watchedConn{conn, c}
	in := bufio.NewReader(watched)
	// A refusal can come before the request is out, so the reply is read in any case.
	_, sendErr := watched.Write(req.encode())
	// Package json takes a tenth of a short command's time to learn the result's type.
	// This has it do so while the owner works.
	_, _ = json.Marshal(req.result)
	status, err := readHeader(in)
	switch {
	case status == "503":
		return errNotReceived
	// The owner reads a whole request before it acts. A reset means that it closed the
	// connection with some of the request unread.
	case status == "" && (sendErr != nil || req.upload != nil || errors.Is(err, syscall.ECONNRESET)):
		return errNotReceived
	case err != nil:
		return c.lost(ctx)
	case status == "100":
		return c.upload(ctx, conn, in, req)
	}
	return c.receive(ctx, status, in, req)
}

func (req request) encode() []byte {
	head := "POST " + req.target + " HTTP/1.1\r\nHost: snapfs\r\nConnection: close\r\nAccept: " + wire.Framed + "\r\n"
	if req.upload != nil {
		// An upload cannot be read twice, so it waits until the owner has taken the call.
		return []byte(head + "Expect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n")
	}
	return fmt.Appendf(nil, "%sContent-Length: %d\r\n\r\n%s", head, len(req.body), req.body)
}

// readHeader reads an HTTP header and returns its status code.
func readHeader(in *bufio.Reader) (status string, err error) {
	for {
		line, err := in.ReadSlice('\n')
		if err != nil || len(line) <= len("\r\n") {
			return status, err
		}
		if status == "" {
			_, rest, _ := bytes.Cut(line, []byte(" "))
			status = string(rest[:min(3, len(rest))])
		}
	}
}

// upload sends the content while it listens, since an error may come at any time.
func (c Client) upload(ctx context.Context, conn *net.UnixConn, in *bufio.Reader, req request) error {
	unreadable := make(chan error, 1)
	go func() {
		buf := make([]byte, uploadChunk)
		for {
			n, err := req.upload.Read(buf)
			if n > 0 {
				chunk := net.Buffers{fmt.Appendf(nil, "%x\r\n", n), buf[:n], []byte("\r\n")}
				if _, err := chunk.WriteTo(conn); err != nil {
					return
				}
			}
			if errors.Is(err, io.EOF) {
				_, _ = io.WriteString(conn, "0\r\n\r\n")
				return
			} else if err != nil {
				// Without the last chunk, the owner drops what it has had.
				unreadable <- err
				_ = conn.CloseWrite()
				return
			}
		}
	}()
	status, err := readHeader(in)
	if err != nil {
		return c.lost(ctx)
	}
	err = c.receive(ctx, status, in, req)
	select {
	case err := <-unreadable:
		return fmt.Errorf("cannot read the content: %w", err)
	default:
		return err
	}
}

func (c Client) receive(ctx context.Context, status string, in io.Reader, req request) error {
	if status != "200" {
		return api.Errorf(api.ErrFailed, "%s answered with HTTP status %s", phrase.Quote(wire.Socket(c.Store)), phrase.Quote(status))
	}
	defer notify.Advance(ctx, notify.Progress{})
	var buf []byte
	for {
		kind, payload, err := wire.ReadFrame(in, buf)
		if err != nil {
			return c.lost(ctx)
		}
		buf = payload
		switch kind {
		case wire.Output:
			if _, err := req.output.Write(payload); err != nil {
				return err
			}
		case wire.Note:
			notify.Notef(ctx, "%s", payload)
		case wire.Progress:
			var progress notify.Progress
			if json.Unmarshal(payload, &progress) == nil {
				notify.Advance(ctx, progress)
			}
		case wire.Result:
			return json.Unmarshal(payload, req.result)
		case wire.Error:
			return decodeFailure(payload)
		}
	}
}

// decodeFailure returns the error that an error frame holds.
func decodeFailure(payload []byte) error {
	failure := new(api.Error)
	if err := json.Unmarshal(payload, failure); err != nil {
		return err
	}
	return failure
}

func (c Client) lost(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return api.Errorf(api.ErrClosed, "the daemon went away before it had answered, so the command may or may not have taken effect\n"+
		"Run \"snapfs log\" to see. The cause may be in %s.", phrase.Quote(wire.Log(c.Store)))
}
