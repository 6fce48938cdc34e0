package linking

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestPythonClient(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "python3", "python3")
	w := clitest.New(t)
	// Too long for a socket's address, which the client must get around.
	w = w.WithStore(filepath.Join(w.Root, strings.Repeat("long", 30)))
	w = w.With("PYTHONPATH="+filepath.Dir(checkout(t, "python/snapfs")), "PYTHONDONTWRITEBYTECODE=1")
	r := w.Try("python3", "-W", "error", "-m", "unittest", "discover", "-s", checkout(t, "python/tests"))
	if r.Code != 0 || !strings.HasSuffix(r.Stderr, "\nOK\n") || strings.Contains(r.Stderr, "Ran 0 tests") {
		t.Fatalf("exit status %d\n%s%s", r.Code, r.Stdout, r.Stderr)
	}
}

func TestPythonFindsTheStoreOfItsRun(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "python3", "python3")
	w := clitest.New(t)
	w = w.WithStore(filepath.Join(w.Root, "odd, store: 100%+")).In(w.Source)
	w = w.With("PYTHONPATH="+filepath.Dir(checkout(t, "python/snapfs")), "PYTHONDONTWRITEBYTECODE=1")
	const script = `import snapfs; print(snapfs.Client().store)`
	for _, flag := range []string{"--no-step", "--no-remap"} {
		got := w.Snapfs("run", flag, "--", "env", "-u", "SNAPFS_STORE", "-u", "SNAPFS_RUN", "python3", "-c", script)
		if got != w.Store {
			t.Errorf("with %s the store is %q, want %q", flag, got, w.Store)
		}
	}
}
