package client

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
)

const inputChunk = 64 << 10

type frame struct {
	kind    wire.Kind
	payload []byte
}

// Exec has the owner run a command in a container, and relays its streams.
func (s *Step) Exec(ctx context.Context, req api.ExecRequest, streams api.Streams) (exited api.Exited, err error) {
	_, conn, err := open(ctx, s.Client.withoutStart(), api.CallExec, req, io.Discard)
	if err != nil {
		return exited, err
	}
	defer conn.Close()
	sending, stop := context.WithCancel(ctx)
	defer stop()
	frames, taken := make(chan frame, 2), make(chan struct{}, 1)
	frames <- frame{kind: wire.Input}
	go readInput(sending, streams.Stdin, frames, taken)
	go sendFrames(sending, conn, frames, streams)

	outputs := map[wire.Kind]io.Writer{wire.Output: streams.Stdout, wire.ErrorOutput: streams.Stderr}
	var payload []byte
	for in := bufio.NewReader(conn); ; {
		var kind wire.Kind
		if kind, payload, err = wire.ReadFrame(in, payload); err != nil {
			return exited, s.Client.lost(ctx)
		}
		switch kind {
		case wire.Taken:
			taken <- struct{}{}
		case wire.Result:
			err = json.Unmarshal(payload, &exited)
			return exited, err
		case wire.Error:
			return exited, decodeFailure(payload)
		}
		if w := outputs[kind]; w != nil {
			if _, err := w.Write(payload); err != nil {
				delete(outputs, kind)
				go func() { frames <- signalFrame(syscall.SIGPIPE) }()
			}
		}
	}
}

func signalFrame(sig syscall.Signal) frame { return frame{wire.Signal, []byte(unix.SignalName(sig))} }

func readInput(ctx context.Context, stdin io.Reader, frames chan<- frame, taken <-chan struct{}) {
	buf := make([]byte, inputChunk)
	for over := stdin == nil; ; {
		select {
		case <-taken:
		case <-ctx.Done():
			return
		}
		if over {
			frames <- frame{kind: wire.InputEnd}
			return
		}
		n, err := stdin.Read(buf)
		over = err != nil
		frames <- frame{wire.Input, buf[:n]}
	}
}

// sendFrames ends our half of the connection when ctx ends, which ends the command.
func sendFrames(ctx context.Context, conn *net.UnixConn, frames <-chan frame, streams api.Streams) {
	for {
		var next frame
		select {
		case next = <-frames:
		case sig := <-streams.Signals:
			next = signalFrame(sig)
		case size := <-streams.Resizes:
			next.kind = wire.Resize
			next.payload, _ = json.Marshal(size) // two numbers always encode
		case <-ctx.Done():
			_ = conn.CloseWrite()
			return
		}
		// A failure shows on the reading side.
		_ = wire.WriteFrame(conn, next.kind, next.payload)
	}
}
