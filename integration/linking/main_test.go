package linking

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
)

func TestMain(m *testing.M) {
	if store := os.Getenv(runnerVar); store != "" {
		busyRunner(store, os.Getenv("P"))
	}
	clitest.Main(m)
}

// checkout returns the path of something in the repository, and makes go test
// run again when a file in that directory changes.
func checkout(t *testing.T, dir string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", dir))
	if err == nil {
		_, err = os.ReadDir(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}
