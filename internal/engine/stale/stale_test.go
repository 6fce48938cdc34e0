package stale

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func newSource(t *testing.T, files ...string) Source {
	t.Helper()
	dir, trees := disktest.TempDir(t), snapshot.NewStore(castest.Open(t))
	disktest.Write(t, dir, files...)
	return Source{Dir: dir, Trees: trees, Base: treetest.Import(t, trees, dir)}
}

func change(t *testing.T, src Source, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = src.Dir
	disktest.Must(t, cmd.Run())
}

func TestFind(t *testing.T) {
	for script, want := range map[string]string{
		"touch -t 200101010000 d/f":                  "",
		"printf new >d/f; touch -t 200101010000 d/f": "d/f",
		"chmod +x d/f":                               "d/f",
		"rm d/f":                                     "d/f",
		"rm -r d":                                    "d",
		"rm d/f; mkdir d/f":                          "d/f",
		"mkdir -p e/e; : >e/e/new":                   "e/e/new",
		"ln -s f d/link":                             "d/link",
		"mkdir empty; mkfifo pipe":                   "",
		": >d/new.log; : >out/new; : >.git/new; : >skip": "",
		"rm -r out":     "",
		": >d/kept.log": "d/kept.log",
	} {
		src := newSource(t, "d/f=old", ".gitignore=*.log\n/out/\n", "d/.gitignore=!kept.log\n", "out/f=", ".git/")
		src.Skip = func(path string, _ bool) bool { return path == "skip" }
		change(t, src, script)
		if got, whole := src.Find(t.Context(), nil, quickBudget); got != want || !whole {
			t.Errorf("%s: got %q, %v; want %q", script, got, whole, want)
		}
	}
}

func TestQuickLookIsBoundedAndTheThoroughOneIsNot(t *testing.T) {
	files := []string{"z/deep/f=old"}
	for i := range quickBudget {
		files = append(files, fmt.Sprintf("a%d/f%d=", i%4, i))
	}
	src := newSource(t, files...)
	change(t, src, "echo longer >z/deep/f")
	var hint Hint
	if path, due := hint.Quick(t.Context(), src, nil); path != "" || !due {
		t.Fatalf("the quick look gave %q, %v", path, due)
	}
	if _, due := hint.Quick(t.Context(), src, nil); due {
		t.Fatal("a second search is due while the first runs")
	}
	hint.Thorough(t.Context(), src)
	if !hint.Untold() {
		t.Fatal("the search found nothing")
	}
	if path, _ := hint.Quick(t.Context(), src, nil); path != "z/deep/f" || hint.Untold() {
		t.Fatalf("after the search, the quick look gave %q", path)
	}
}
