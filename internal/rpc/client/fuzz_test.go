package client

import (
	"bufio"
	"bytes"
	"errors"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
)

func FuzzReply(f *testing.F) {
	for _, last := range []wire.Kind{wire.Result, wire.Error} {
		reply := bytes.NewBufferString("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
		for _, kind := range []wire.Kind{wire.Note, wire.Progress, wire.Output, last} {
			if err := wire.WriteFrame(reply, kind, []byte(`{"message":"m"}`)); err != nil {
				f.Fatal(err)
			}
		}
		f.Add(reply.Bytes())
	}
	f.Add([]byte("HTTP/1.1 503\n\n"))
	f.Fuzz(func(t *testing.T, reply []byte) {
		read := func(reply []byte) (unread int, err error) {
			rest, output := bytes.NewReader(reply), new(bytes.Buffer)
			in := bufio.NewReader(rest)
			status, err := readHeader(in)
			if err == nil {
				err = Client{Store: "store"}.receive(t.Context(), status, in, request{output: output, result: new(api.Checkpoint)})
			}
			if output.Len() > len(reply) {
				t.Fatal("the output is longer than the reply")
			}
			return rest.Len() + in.Buffered(), err
		}
		unread, err := read(reply)
		if err != nil {
			return
		}
		if _, err := read(reply[:len(reply)-unread-1]); !errors.Is(err, api.ErrClosed) {
			t.Fatalf("a reply that was cut short gave %v", err)
		}
	})
}
