package compat

import (
	"path/filepath"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestPythonNames(t *testing.T) {
	t.Parallel()
	needPython(t)
	released := filepath.Join(releaseSource(t), "python", "snapfs")
	today := filepath.Join(todaySource(t), "python", "snapfs")
	files, err := filepath.Glob(today + "/*.py")
	must(t, err)
	dependOn(t, files...)
	if err := runIn(".", "python3", "-B", testdata(t, "python_names.py"), released, today); err != nil {
		t.Errorf("this breaks programs written against release %s: %v", release, err)
	}
}

func needPython(t *testing.T) {
	t.Helper()
	testenv.Program(t, "python3", "python3")
}
