package realdir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// A directory that comes with a container's image is born again when overlayfs
// copies it up, at the first write.
func TestPlaceFromAnImageKeepsItsIdentity(t *testing.T) {
	testenv.Root(t)
	top := t.TempDir()
	disktest.Must(t, unix.Mount("tmpfs", top, "tmpfs", 0, ""))
	t.Cleanup(func() { disktest.Must(t, unix.Unmount(top, unix.MNT_DETACH)) })
	for _, dir := range []string{"lower/place", "upper", "work", "root"} {
		disktest.Must(t, os.MkdirAll(filepath.Join(top, dir), 0o755))
	}
	time.Sleep(20 * time.Millisecond) // The clock of file times must tick.
	root := filepath.Join(top, "root")
	layers := fmt.Sprintf("lowerdir=%[1]s/lower,upperdir=%[1]s/upper,workdir=%[1]s/work", top)
	err := unix.Mount("overlay", root, "overlay", 0, layers)
	testenv.Need(t, err == nil, "use a kernel that has overlayfs")

	path := filepath.Join(root, "place")
	place, err := TakeEmpty(record.Place{Path: api.Text(path)})
	disktest.Must(t, err)
	disktest.Must(t, os.WriteFile(filepath.Join(path, "f"), nil, 0o644))
	disktest.Must(t, Check(place))
}

func TestClearDeletesNothingAroundAMount(t *testing.T) {
	testenv.Root(t)
	top := t.TempDir()
	point := filepath.Join(top, "point")
	disktest.Must(t, os.Mkdir(point, 0o755))
	disktest.Must(t, unix.Mount("tmpfs", point, "tmpfs", 0, "mode=755"))
	t.Cleanup(func() { disktest.Must(t, unix.Unmount(point, unix.MNT_DETACH)) })
	disktest.Write(t, top, "a=1", "point/b=2")
	if err := Clear(top); !errors.Is(err, api.ErrBusy) {
		t.Errorf("Clear gave %v", err)
	}
	holds(t, top, "a=1", "point/b=2")
}
