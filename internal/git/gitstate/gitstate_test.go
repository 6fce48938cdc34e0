package gitstate

import (
	"errors"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func mustRead(t *testing.T, trees *snapshot.Store, dir snapshot.Entry) *State {
	t.Helper()
	s, err := Read(trees, dir)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestRefsLooseAndPacked(t *testing.T) {
	trees := snapshot.NewStore(castest.Open(t))
	files := treetest.Files{
		"HEAD":              "ref: refs/heads/packed\n",
		"packed-refs":       "# pack-refs with: peeled\n1 refs/heads/both\n2 refs/heads/packed\n3 refs/tags/t\n^4\n5 refs/../escape\n",
		"refs/heads/both":   "6\n",
		"refs/heads/x.lock": "7\n",
	}
	s := mustRead(t, trees, treetest.Build(t, trees, files))
	if want := map[string]string{"refs/heads/both": "6", "refs/heads/packed": "2", "refs/tags/t": "3"}; !maps.Equal(s.Refs, want) {
		t.Errorf("refs are %v", s.Refs)
	}
	onDisk, err := HeadOnDisk(treetest.WriteDir(t, t.TempDir(), files))
	if want := (Head{"refs/heads/packed", "2"}); err != nil || s.Head != want || onDisk != want {
		t.Errorf("HEAD is %v, and on disk %v, %v", s.Head, onDisk, err)
	}
	got, err := s.RefFiles(map[string]string{"refs/heads/packed": "8"})
	if want := map[string]string{
		"refs/heads/both": "", "refs/tags/t": "", "refs/heads/packed": "8\n",
		"packed-refs": "# pack-refs with: peeled\n2 refs/heads/packed\n5 refs/../escape\n",
	}; err != nil || !maps.Equal(got, want) {
		t.Errorf("files are %q, %v", got, err)
	}
}

func TestOddHeads(t *testing.T) {
	for want, files := range map[Head]treetest.Files{
		{}:                    {"HEAD": "ref: ../secret\n"},
		{Ref: "refs/heads/a"}: {"HEAD": "ref: refs/heads/a\n", "refs/heads/a": "ref: refs/heads/a\n"},
		{Ref: "refs/heads/d"}: {"HEAD": "ref: refs/heads/d\n", "refs/heads/d/": ""},
		{ID: "1"}:             {"HEAD": "1\n"},
	} {
		if got, err := HeadOnDisk(treetest.WriteDir(t, t.TempDir(), files)); err != nil || got != want {
			t.Errorf("%q: %v, %v", files, got, err)
		}
	}
}

func TestMergeRefs(t *testing.T) {
	type refs = map[string]string
	merged, diverged := MergeRefs(
		refs{"moved": "1", "gone": "1", "both": "1", "kept": "1"},
		refs{"moved": "1", "gone": "1", "both": "2", "kept": "2", "a": "1", "b/c": "1"},
		refs{"moved": "2", "both": "3", "a/x": "1", "b": "1", "gone/new": "1"},
	)
	if want := (refs{"moved": "2", "both": "2", "kept": "2", "a": "1", "b/c": "1", "gone/new": "1"}); !maps.Equal(merged, want) {
		t.Errorf("merged to %v", merged)
	}
	if !slices.Equal(diverged, []string{"a/x", "b", "both", "kept"}) {
		t.Errorf("diverged: %v", diverged)
	}
	if got := KeepRef("a b..lock", strings.Repeat("f", 40)); got != "refs/snapfs/a_b__lock-ffffffffffff" {
		t.Errorf("kept as %s", got)
	}
}

func TestJoinOfAFileAndADirectory(t *testing.T) {
	trees := snapshot.NewStore(castest.Open(t))
	dir := t.TempDir()
	treetest.Git(t, dir, "init", "-q", "-b", "main", "--template=")
	commit := func(files treetest.Files) *State {
		treetest.Git(t, treetest.WriteDir(t, dir, files), "add", ".")
		treetest.Git(t, dir, "commit", "-qm", "change")
		imported, err := trees.Import(t.Context(), filepath.Join(dir, ".git"), snapshot.ImportOptions{})
		if err != nil {
			t.Fatal(err)
		}
		return mustRead(t, trees, imported.Root)
	}
	base := commit(treetest.Files{"f": "1"})
	ours := commit(treetest.Files{"p/inner": "ours", "o": "ours"})
	treetest.Git(t, dir, "reset", "-q", "--hard", "HEAD~")
	theirs := commit(treetest.Files{"p": "theirs"})

	scratch, err := NewScratch(t.Context(), t.TempDir(), time.Now(), base, ours, theirs)
	if err != nil {
		t.Fatal(err)
	}
	joined := scratch.Join(base, ours, theirs, "merge")
	names := scratch.git("", "ls-tree", "-r", "--name-only", joined.ID)
	if err := scratch.Close(); err != nil || names != "f\no\np" || !slices.Equal(joined.Conflicts, []string{"p"}) {
		t.Errorf("joined to %q with conflicts %q: %v", names, joined.Conflicts, err)
	}
}

func TestGitIsMissing(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := NewScratch(t.Context(), t.TempDir(), time.Now()); !errors.Is(err, exec.ErrNotFound) || !strings.Contains(err.Error(), "install git") {
		t.Errorf("without git: %v", err)
	}
}
