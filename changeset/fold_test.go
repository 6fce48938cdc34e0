package changeset

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
)

func TestFoldNoise(t *testing.T) {
	r := newDiffRig(t)
	from := treetest.Files{".gitignore": "*.o\ndeps*/\n", ".git/HEAD": "1", ".git/ORIG_HEAD": "2", "deps9/gone": "3", "a.o": "4", ".git/hooks/y.sample": "8", "main.c": "5"}
	to := treetest.Files{".gitignore": from[".gitignore"], ".git/HEAD": "6", "a.o": "7"}
	steering := strings.Fields(".git/config .git/hooks/pre-commit .git/modules/a/b/config .git/modules/a/hooks/x .git/worktrees/w/config.worktree lib/.git/config sub/.git")
	for _, path := range append(strings.Fields(".git/refs/heads/config .git/refs/hooks/x lib/.git/hooks/x.sample deps9/a deps9/b"), steering...) {
		to[path] = path
	}
	for i := range 7 {
		to[fmt.Sprint("deps", i, "/x")] = ""
	}
	shown, folds := FoldNoise(r.diff(r.build(from), r.build(to), DiffOptions{}))
	if got, want := diffSummary(shown), "A "+strings.Join(steering[:6], ", A ")+", D main.c, A sub/.git"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	want := []Fold{
		{Path: ".git/", Git: true, Added: 2, Modified: 1, Deleted: 2},
		{Path: "deps0/", Added: 1}, {Path: "deps1/", Added: 1}, {Path: "deps2/", Added: 1}, {Path: "deps3/", Added: 1},
		{Path: "deps9/", Added: 2, Deleted: 1},
		{Path: "lib/.git/", Git: true, Added: 1},
		{Added: 3, Modified: 1},
	}
	if !slices.Equal(folds, want) {
		t.Errorf("got  %v\nwant %v", folds, want)
	}
}
