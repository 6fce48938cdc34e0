package integration

import (
	"os"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

func TestScripts(t *testing.T) {
	t.Parallel()
	clitest.EachUser(t, func(t *testing.T) {
		for _, group := range []string{"commands", "filesystem", "steps", "commit"} {
			t.Run(group, func(t *testing.T) {
				t.Parallel()
				clitest.Scripts(t, "testdata/"+group)
			})
		}
	})
}

// These run once: they are slow, and the tools may be closed to other users.
func TestTools(t *testing.T) {
	t.Parallel()
	clitest.Scripts(t, "testdata/tools")
}

// These mount other filesystems, or act as several users.
func TestRootScripts(t *testing.T) {
	t.Parallel()
	clitest.Apart(t, func(t *testing.T) { clitest.Scripts(t, "testdata/root") })
}

// everything is all that a listing can hold.
const everything = disktest.Times | disktest.Links | disktest.Owners

func mustMatch(t *testing.T, what string, got, want disktest.Listing) {
	t.Helper()
	if diff := got.Diff(want); diff != "" {
		t.Fatalf("%s:\n%s", what, diff)
	}
}

func mustEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %#v, want %#v", what, got, want)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	disktest.Must(t, err)
	return string(data)
}
