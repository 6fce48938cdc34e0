package engine

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestAForkReadsWhatChangedSinceTheLastOne(t *testing.T) {
	testenv.FUSE(t)
	ctx, meter := t.Context(), &castest.Meter{}
	e, err := Open(t.TempDir(), Options{Store: cas.Options{FS: meter.Disk()}})
	disktest.Must(t, err)
	t.Cleanup(func() { disktest.Must(t, e.Close()) })
	caller := api.Caller{Config: api.Text(filepath.Join(t.TempDir(), "none.toml"))}
	parent, err := e.Create(ctx, api.CreateRequest{Caller: caller, Source: api.Text(t.TempDir())})
	disktest.Must(t, err)
	sh := func(in api.Sandbox, script string) string {
		t.Helper()
		out, err := exec.Command("timeout", "60", "sh", "-ec", `cd "$0"; `+script, string(in.Path)).Output()
		disktest.Must(t, err)
		return strings.TrimSpace(string(out))
	}
	// fork checks that no lock comes along, and that each pointer leads into the fork.
	fork := func(pointers int) (reads int64) {
		t.Helper()
		e.DropCache()
		meter.Reads.Store(0)
		made, err := e.Fork(ctx, api.ForkRequest{Target: api.Target{Sandbox: parent.Name}, Name: "fork"})
		disktest.Must(t, err)
		reads = meter.Reads.Load()
		want := strings.TrimSpace(strings.Repeat("gitdir: ../../.git\n", pointers))
		if got := sh(made, `find . -name '*.lock'; cat */*/.git`); got != want {
			t.Errorf("the fork has %q, want %q", got, want)
		}
		disktest.Must(t, failureOf(e.Remove(ctx, api.RemoveRequest{Target: api.Target{Sandbox: "fork"}, Force: true})))
		return reads
	}

	const dirs = 200
	t.Setenv("DIRS", strconv.Itoa(dirs))
	sh(parent, `for i in $(seq $DIRS); do mkdir -p $i/sub; done; mkdir .git; : >.git/index.lock; echo "gitdir: $PWD/.git" >1/sub/.git`)
	fork(1)
	sh(parent, `: >.git/HEAD.lock; cp 1/sub/.git 2/sub`)
	if reads := fork(2); reads == 0 || reads > dirs/4 {
		t.Errorf("the second fork took %d reads", reads)
	}

	// No checkpoint holds the tree of the last fork, so this frees it.
	sh(parent, `for i in $(seq $DIRS); do : >$i/new; done; cp 1/sub/.git 3/sub`)
	disktest.Must(t, failureOf(e.Collect(ctx, api.CollectRequest{})))
	fork(3)
	sh(parent, `rm -r 2; : >2`)
	fork(2)
}
