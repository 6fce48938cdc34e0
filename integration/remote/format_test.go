package remote

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// The fixture is what testdata/format1.sh left. It is never made again: a
// failure here means that users' remotes no longer open.
func TestFormat1StillOpens(t *testing.T) {
	t.Parallel()
	a := clitest.New(t)
	url := a.Outside + "/remote"
	disktest.Must(t, os.CopyFS(url, os.DirFS("testdata/format1")))
	equal(t, "the number of sandboxes", len(clitest.JSON[[]api.RemoteSandbox](a, "ls", url)), 2)

	a = pull(a, url)
	var history []string
	for _, c := range clitest.JSON[[]api.Checkpoint](a, "log") {
		history = append(history, fmt.Sprint(c.Kind, c.Tags))
	}
	equal(t, "the history", strings.Join(history, " "), "create[] manual[green] step[] step[] commit[]"+strings.Repeat(" auto[]", 6))
	equal(t, "old files", a.Sh(`snapfs cat green:f; snapfs cat base:f; snapfs cat 7:count`), "green\ncommitted\n3")
	ends(t, a.Try("snapfs", "cat", "2:f"), 1, "given up")
	equal(t, "the mount", a.In(a.Mount).Sh(`cat count symlink; stat -c %h linked; stat -c %s sparse; tail -c 4 sparse`), "6\nlinked\n2\n20971524\nend")
	a.Snapfs("pull", url, "other")
	equal(t, "the fork's file", a.Snapfs("cat", "-s", "other", "f"), "committed")

	// It also takes a push, and what it has is found there.
	equal(t, "the bytes of a push with nothing new", clitest.JSON[api.Transfer](a, "push", url).Bytes, 0)
	step(a, `echo 7 >count`)
	a.Snapfs("push", url)
	equal(t, "what was pushed", pull(clitest.New(t), url).Sh(`cat $M/count $M/f`), "7\ncommitted")
}
