package server

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
)

// executing serves a command in a container, with its streams as frames.
func executing(name api.Call[api.ExecRequest, api.Empty], exec func(context.Context, api.ExecRequest, api.Streams) (api.Exited, error)) route {
	return decoding(name, func(ctx context.Context, c *call, req api.ExecRequest) error {
		if _, framed := c.reply.(*framedReply); !framed {
			return api.Errorf(api.ErrInvalid, "this call goes on in frames; use \"snapfs run\"")
		}
		c.reply.succeed(api.Empty{}, false)
		conn, in, err := http.NewResponseController(c.w).Hijack()
		if err != nil {
			return err
		}
		defer conn.Close()
		// Until the client has spoken, it may read past the result.
		if _, err := in.Peek(1); err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.leaving, func() {
			cancel()
			_ = conn.SetWriteDeadline(time.Now().Add(endPatience)) // for a client that does not read
		})()
		link := &execLink{conn: conn}
		exited, err := exec(ctx, req, link.streams(ctx, in.Reader, cancel))
		kind, last := wire.Result, any(exited)
		if err != nil {
			kind, last = wire.Error, asFailure(err)
		}
		payload, err := json.Marshal(last)
		return errors.Join(err, link.send(kind, payload))
	})
}

// execLink is the owner's end of a command's streams.
type execLink struct {
	mu   sync.Mutex // keeps frames whole
	conn net.Conn
}

func (l *execLink) send(kind wire.Kind, payload []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return wire.WriteFrame(l.conn, kind, payload)
}

type frameWriter struct {
	link *execLink
	kind wire.Kind
}

func (w frameWriter) Write(p []byte) (int, error) { return len(p), w.link.send(w.kind, p) }

// streams serves the client's frames until ctx ends, and calls gone when the client has.
func (l *execLink) streams(ctx context.Context, in *bufio.Reader, gone func()) api.Streams {
	const queued = 16
	signals, resizes, input := make(chan syscall.Signal, queued), make(chan api.TerminalSize, queued), make(chan []byte, 1)
	stdin, feed := io.Pipe()
	context.AfterFunc(ctx, func() { stdin.Close() })
	go func() {
		defer feed.Close()
		for data := range input {
			if len(data) > 0 {
				_, _ = feed.Write(data) // it fails once the command is over
			}
			_ = l.send(wire.Taken, nil)
		}
	}()
	go func() {
		endInput := sync.OnceFunc(func() { close(input) })
		defer endInput()
		defer gone()
		for open := true; ; {
			kind, payload, err := wire.ReadFrame(in, nil)
			var size api.TerminalSize
			switch {
			case err != nil:
				return
			case kind == wire.Input && open:
				input <- payload
			case kind == wire.InputEnd:
				open = false
				endInput()
			case kind == wire.Signal && len(signals) < queued:
				signals <- unix.SignalNum(string(payload))
			case kind == wire.Resize && len(resizes) < queued && json.Unmarshal(payload, &size) == nil:
				resizes <- size
			}
		}
	}()
	return api.Streams{Stdin: stdin, Stdout: frameWriter{l, wire.Output}, Stderr: frameWriter{l, wire.ErrorOutput}, Signals: signals, Resizes: resizes}
}
