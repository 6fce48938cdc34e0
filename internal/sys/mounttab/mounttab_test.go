package mounttab

import (
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

const table = `22 1 254:0 / / rw,relatime shared:1 - ext4 /dev/vda rw
40 22 0:41 / /a\040-\040b/m\134040 rw,nosuid - fuse.snapfs snapfs:m rw
41 40 0:42 /sub\012dir /a\040-\040b/m\134040/in rw - tmpfs  rw
`

func TestAwkwardNames(t *testing.T) {
	mounts := parse(table)
	want := []Mount{
		{"22", Device(unix.Mkdev(254, 0)), "/", "/", "ext4", Label{}, ""},
		{"40", "0:41", "/", `/a - b/m\040`, Snapfs, Label{Sandbox: "m"}, ""},
		{"41", "0:42", "/sub\ndir", `/a - b/m\040/in`, "tmpfs", Label{}, ""},
	}
	if !slices.Equal(mounts, want) {
		t.Errorf("got %#v", mounts)
	}
	if got := Below(mounts, "/a - b"); !slices.Equal(got, []string{want[2].Point, want[1].Point}) {
		t.Errorf("below: %q", got)
	}
}

func TestLabelsSurviveAnyStore(t *testing.T) {
	want := Label{Sandbox: "one", Store: "/a b,c:d/\\#\n%2F+\xff", Run: true}
	mounts := parse("50 22 0:50 / /p ro - tmpfs " + want.Source() + " ro\n51 50 0:41 / /p rw - fuse.snapfs snapfs:one:/covered rw\n")
	if got, _ := Holding(mounts, "/p/sub"); got.Label != want {
		t.Errorf("got %#v, want %#v", got.Label, want)
	}
}
