package keeper

import (
	"bufio"
	"strings"
	"testing"
)

func FuzzReceive(f *testing.F) {
	f.Add("5\x000\x00text\x001\x0042\x00sleep\x00")
	f.Add("5\x000\x00\x001000\x00")
	f.Fuzz(func(t *testing.T, data string) {
		receive := func(data string) (Message, error) {
			return (&Conn{in: bufio.NewReader(strings.NewReader(data))}).Receive()
		}
		if m, err := receive(data); err == nil && 4+2*len(m.Leftover) > strings.Count(data, "\x00") {
			t.Fatalf("%+v is more than was sent", m)
		}
		var r Request
		_ = (&Conn{in: bufio.NewReader(strings.NewReader("\x00\x00\x00" + "1000\x00" + data))}).read(r.fields())
		if len(r.Command) > len(data)+1 {
			t.Fatalf("%d words came of %d bytes", len(r.Command), len(data))
		}
	})
}
