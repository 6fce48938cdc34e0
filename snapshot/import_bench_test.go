package snapshot

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func BenchmarkImport(b *testing.B) {
	out, err := exec.CommandContext(b.Context(), "go", "env", "GOROOT").Output()
	disktest.Must(b, err)
	dir := strings.TrimSpace(string(out)) + "/src/"
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			f := newFixture(b)
			b.StartTimer()
			f.importDir(dir, ImportOptions{})
		}
	})
	b.Run("again", func(b *testing.B) {
		f := newFixture(b)
		first := f.importDir(dir, ImportOptions{})
		for b.Loop() {
			f.importDir(dir, trusting(first))
		}
	})
	b.Run("stat-walk", func(b *testing.B) {
		for b.Loop() {
			disktest.Must(b, filepath.Walk(dir, func(_ string, _ fs.FileInfo, err error) error { return err }))
		}
	})
}
