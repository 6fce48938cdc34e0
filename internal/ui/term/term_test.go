package term

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

func TestVisible(t *testing.T) {
	for text, want := range map[string]string{
		"日本\tx\n":              "日本\tx\n",
		"\x1b]0;title\a\r\x7f": "^[]0;title^G^M^?",
		"\x9b\u009b\ufffd":     "<9B><U+009B>\ufffd",
		"a\u202eb":             "a<U+202E>b",
	} {
		if got := Visible(text); got != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestColumns(t *testing.T) {
	if got := Columns(Stream{Color: true}.Paint(Red, "a日e\u0301")); got != 4 {
		t.Errorf("got %d columns", got)
	}
	for width, want := range map[int]string{1: "…", 3: "a…", 4: "a日…", 5: "a日本"} {
		if got := Truncate("a日本", width); got != want {
			t.Errorf("%d: got %q", width, got)
		}
	}
}

func TestOpen(t *testing.T) {
	master, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer master.Close()
	defer tty.Close()
	t.Setenv("TERM", "xterm")
	for noColor, want := range map[string]bool{"": true, "1": false} {
		t.Setenv("NO_COLOR", noColor)
		if s := Open(tty); !s.Terminal || s.Color != want {
			t.Errorf("NO_COLOR=%s: got %+v", noColor, s)
		}
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer null.Close()
	if s := Open(null); s.Terminal || s.Color {
		t.Errorf("got %+v", s)
	}
}

func TestPage(t *testing.T) {
	t.Setenv("PAGER", "false")
	for _, tc := range []struct {
		pager, text, want string
		terminal, fails   bool
	}{
		{pager: "tr a b", text: "a", want: "b", terminal: true},
		{pager: "tr a b", text: "a", want: "a"},
		{pager: "", text: "a", want: "a", terminal: true},
		{pager: "echo started", terminal: true},
		{pager: "head -c 1", text: strings.Repeat("a", 1<<20), want: "a", terminal: true},
		{pager: "exit 127", text: "a", terminal: true, fails: true},
	} {
		t.Setenv("SNAPFS_PAGER", tc.pager)
		var out bytes.Buffer
		err := Page(Stream{Writer: &out, Terminal: tc.terminal}, func(s Stream) error {
			_, err := io.Copy(s, strings.NewReader(tc.text))
			return err
		})
		if (err != nil) != tc.fails || out.String() != tc.want {
			t.Errorf("%q: got %q, %v", tc.pager, out.String(), err)
		}
	}
}

func TestConsole(t *testing.T) {
	t.Setenv("TERM", "xterm")
	for terminal, want := range map[bool]string{
		false: "snapfs: ^[[2J\nother output\nsnapfs: held\n",
		true:  clearLine + "importing  [#####---------------]  25%  1 file" + clearLine + "snapfs: ^[[2J\nother output\nsnapfs: held\n",
	} {
		var out bytes.Buffer
		c := Console{Stream: Stream{Writer: &out, Terminal: terminal}}
		c.Listener().Progress(notify.Progress{Action: "importing", Files: 1, TotalFiles: 4})
		c.Error(errors.New("\x1b[2J"))
		release := c.Hold()
		c.Listener().Note("held")
		out.WriteString("other output\n")
		release()
		if out.String() != want {
			t.Errorf("got %q, want %q", out.String(), want)
		}
	}
}
