package container

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
)

// The other tests run the programs for this machine's architecture.
func TestProgramsOfTheOtherArchitecture(t *testing.T) {
	t.Parallel()
	arch, emulator := "arm64", "qemu-aarch64"
	if runtime.GOARCH == arch {
		arch, emulator = "amd64", "qemu-x86_64"
	}
	emulator = testenv.Program(t, emulator, "qemu-user")
	dir := treetest.WriteDir(t, t.TempDir(), treetest.Files{"d/f": "", "full/f": ""})
	for _, program := range []string{idler, remover} {
		file, err := executable(arch, program)
		if err == nil {
			err = os.WriteFile(dir+program, file, 0o755)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	out, err := exec.Command(emulator, dir+remover, dir+"/d/f", dir+"/missing", dir+"/full", dir+"/d").CombinedOutput()
	if err != nil || exists(dir+"/d") || !exists(dir+"/full/f") {
		t.Errorf("the remover: %v %s", err, out)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if err := exec.CommandContext(ctx, emulator, dir+idler).Run(); ctx.Err() == nil {
		t.Errorf("the idler ended: %v", err)
	}
}
