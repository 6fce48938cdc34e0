package linking

import (
	"os"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// wheelBuilder returns a Python that can build a wheel without fetching anything, as Debian's can.
func wheelBuilder(t *testing.T, w *clitest.World) string {
	t.Helper()
	for _, python := range []string{"python3", "/usr/bin/python3"} {
		if w.Try(python, "-c", "import setuptools, wheel, venv, pip").Code == 0 {
			return python
		}
	}
	testenv.Need(t, false, "install python3-pip")
	return ""
}

func TestPythonInstallsFromAWheel(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	w = w.With("PYTHON=" + wheelBuilder(t, w))
	disktest.Must(t, os.CopyFS(w.Root+"/copy", os.DirFS(checkout(t, "python"))))
	w.Sh(`"$PYTHON" -m pip wheel --no-build-isolation --no-deps --wheel-dir wheels ./copy
		rm -r copy
		"$PYTHON" -m venv --without-pip venv
		"$PYTHON" -m pip --python venv/bin/python install wheels/snapfs-*.whl
		test -f venv/lib/python*/site-packages/snapfs/py.typed`)

	const script = `
import snapfs, snapfs.wire
with snapfs.create_sandbox("shop", ".") as sandbox:
    sandbox.run("echo sold >made")
    sandbox.commit()`
	w.In(w.Source).Run(w.Root+"/venv/bin/python", "-c", script)
	if got := w.Sh(`cat "$P/made"`); got != "sold" {
		t.Errorf("the source's file holds %q", got)
	}
}
