package durability

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/snapshot"
)

// A directory that is copied into itself would go on, and the paths that a diff
// holds grow with the square of the depth.
func TestNestingOnAMountEndsWhereAnImportWould(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	w.Snapfs("mount", w.Source, w.Mount)
	deepest := w.Mount + strings.Repeat("/d", snapshot.MaxDepth)
	disktest.Must(t, os.MkdirAll(deepest, 0o755))
	disktest.Write(t, deepest, "f=f")
	disktest.Write(t, w.Mount, "other/", "g=g")

	refused(t, os.Mkdir(deepest+"/d", 0o755), syscall.ENAMETOOLONG)
	refused(t, os.Rename(w.Mount+"/other", deepest+"/other"), syscall.ENAMETOOLONG)
	disktest.Must(t, os.Rename(w.Mount+"/g", deepest+"/g"))
	w.In(w.Mount).Snapfs("commit")
	equal(t, "the deepest files of the source", w.Sh("find p -mindepth 1025 -type f | wc -l"), "2")
}

func TestPathsBeyondTheLimitsAreRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, "f=f")
	for _, c := range []struct{ fits, more, limit string }{
		{strings.Repeat("n", snapshot.MaxName), "n", "255 bytes"},
		{strings.Repeat("d/", snapshot.MaxDepth) + "f", "d/", "1024 directories"},
	} {
		r.must(r.tryWrite(one, c.fits, "fits"))
		r.holds(one, "", c.fits, "fits")
		refused(t, r.tryWrite(one, c.more+c.fits, "too much"), api.ErrInvalid, c.limit)
	}
	refused(t, errOf(r.tryRead(one, "", strings.Repeat("d/", 1<<20))), api.ErrInvalid, "1024 directories")
}
