package integration

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func TestOddNames(t *testing.T) {
	t.Parallel()
	names := []string{"日本.txt", "new\nline", "\xff", "-n", ".wh.x", strings.Repeat("n", 255), "\x1b]0;title\a", `"a b"\`}
	slices.Sort(names)
	w := clitest.New(t)
	w.Snapfs("mount", w.Source, w.Mount)
	w = w.In(w.Mount)
	for _, name := range names {
		disktest.Must(t, os.WriteFile(w.Mount+"/"+name, []byte(name), 0o644))
	}
	want := disktest.List(t, w.Mount, 0)
	w.Snapfs("checkpoint")
	w.Snapfs("restore", "0")
	w.Snapfs("restore", "1")
	mustMatch(t, "after a restore", disktest.List(t, w.Mount, 0), want)

	var inJSON []string
	for _, change := range clitest.JSON[[]api.Change](w, "diff") {
		path, _ := change.Paths()
		inJSON = append(inJSON, path)
	}
	mustEqual(t, "the list in JSON", strings.Join(inJSON, "/"), strings.Join(names, "/"))
	mustEqual(t, "the list with -z", w.Snapfs("diff", "--name-status", "-z"), "A\x00"+strings.Join(names, "\x00A\x00")+"\x00")

	w.Sh(`snapfs diff | git -C "$T" apply`)
	mustMatch(t, "after git apply", disktest.List(t, w.Outside, 0), want)

	for _, name := range names {
		disktest.Must(t, os.Remove(w.Mount+"/"+name))
		w.Snapfs("restore", "1", "--", name)
		mustEqual(t, "a file's content", w.Snapfs("cat", "--", name), name)
	}

	// The files' contents are as odd as their names.
	for _, command := range []string{"diff", "diff --stat", "diff --name-status", "show 1", "status", "log", "commit"} {
		shown := w.Run("script", "-qec", "snapfs "+command, "/dev/null")
		if strings.Contains(shown, "\x1b]") {
			t.Errorf("snapfs %s sent a file's escape sequence to the terminal: %q", command, shown)
		}
	}
	mustMatch(t, "after a commit", disktest.List(t, w.Source, 0), want)
}
