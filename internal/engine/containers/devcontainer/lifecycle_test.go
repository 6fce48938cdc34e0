package devcontainer

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func TestHooksStopAtTheFirstFailure(t *testing.T) {
	var l Lifecycle
	disktest.Must(t, decode([]byte(`{"onCreateCommands": ["echo feature >log", ["touch", "a b"]], "updateContentCommands": [[], {}],
		"postCreateCommands": [{"good": "echo beside >>log", "bad": "echo why; exit 3"}, "echo late >>log"]}`), &l))
	dir := t.TempDir()
	err := RunHooks(t.Context(), l.CreateHooks(), OnHost(dir, os.Environ()))
	if err == nil || err.Error() != "postCreateCommand ended with status 3\n  why" {
		t.Errorf("got %v", err)
	}
	if log, err := os.ReadFile(dir + "/log"); err != nil || string(log) != "feature\nbeside\n" {
		t.Errorf("the hooks wrote %q, %v", log, err)
	}
	if _, err := os.Stat(dir + "/a b"); err != nil {
		t.Error(err)
	}
}

func TestShellKeepsTheImagesPath(t *testing.T) {
	shell := ParseProbe(strings.Join([]string{"Welcome!\n", "PATH=/mine:/bin\x00PWD=/\x00LINES=a\nb\x00", "logout\n"}, probeMark))
	got := fmt.Sprintf("%q", new(Lifecycle).Env([]string{"PATH=/go/bin:/bin"}, shell))
	if want := `["LINES=a\nb" "PATH=/go/bin:/mine:/bin"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
