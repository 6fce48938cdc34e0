package fuseconn

import (
	"os"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestFusermountDoesNotInheritThePassphrase(t *testing.T) {
	for _, socket := range []*os.File{nil, os.Stdin} {
		testenv.WithholdsPassphrase(t, "fusermount3", func() { _ = fusermount(socket, "--version") })
	}
}
