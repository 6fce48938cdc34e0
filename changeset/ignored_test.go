package changeset

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func (r *diffRig) expectIgnored(root snapshot.Entry, cases map[string]bool) {
	r.Helper()
	ig := newIgnorer(r.trees, root)
	for path, want := range cases {
		name, isDir := strings.CutSuffix(path, "/")
		if got, err := ig.ignored(name, isDir); err != nil || got != want {
			r.Errorf("ignored(%q) = %v, %v", path, got, err)
		}
	}
}

func TestIgnorerAgreesWithGit(t *testing.T) {
	r := newDiffRig(t)
	files := treetest.Files{
		".gitignore": "*.log\n!keep.log\nbuild/\n/top\nout/\n!wanted.tmp\n", "a/.gitignore": "!a.log\n/here\n", "out/.gitignore": "!x\n",
		"nested/.gitignore": "*.bin\n", "b/.gitignore": "-> ../a/.gitignore",
	}
	for _, dir := range []string{"", "a/", "a/deep/", "b/", "build/", "out/", "nested/"} {
		for name := range strings.FieldsSeq("a.log keep.log forced.log top here x x.tmp wanted.tmp x.bin forced.bin") {
			files[dir+name] = ""
		}
	}
	dir := treetest.WriteDir(t, t.TempDir(), files)
	nested := filepath.Join(dir, "nested")
	treetest.Git(t, dir, "init", "--template=")
	treetest.WriteDir(t, dir, treetest.Files{".git/info/exclude": "*.tmp\n"})
	treetest.Git(t, dir, "add", "-f", "forced.log", "build/x")
	treetest.Git(t, dir, "update-index", "--split-index")
	treetest.Git(t, nested, "init", "--template=")
	treetest.Git(t, nested, "add", "-f", "forced.bin")

	cases := map[string]bool{"/": false, "build/": false, "out/": true, "a/": false, "missing/build/": true, "missing/build": false, ".git/x.log": false}
	for path := range files {
		cases[path] = false
	}
	for prefix, repo := range map[string]string{"": dir, "nested/": nested} {
		for path := range strings.FieldsSeq(treetest.Git(t, repo, "ls-files", "--others", "--ignored", "--exclude-standard")) {
			cases[prefix+path] = true
		}
	}
	r.expectIgnored(treetest.Import(t, r.trees, dir), cases)
}

func TestIgnorerFollowsGitFiles(t *testing.T) {
	r := newDiffRig(t)
	dir := treetest.WriteDir(t, t.TempDir(), treetest.Files{"kept.o": ""})
	treetest.Git(t, dir, "init", "--template=")
	treetest.Git(t, dir, "add", "kept.o")
	index := treetest.Read(t, r.trees, treetest.Import(t, r.trees, dir))[".git/index"]
	r.expectIgnored(r.build(treetest.Files{
		".git/info/exclude": "*.o\n",
		"sub/.git":          "gitdir: ../.git/modules/sub\n", ".git/modules/sub/index": index, ".git/modules/sub/info/exclude": "*.[ao]\n",
		"work/.git": "gitdir: ../.git/worktrees/w\n", ".git/worktrees/w/index": index, ".git/worktrees/w/commondir": "../..\n",
		"away/.git": "gitdir: ../../elsewhere\n", "away/.gitignore": "*.a\n",
		"broken/.git/index": "damaged", "broken/.gitignore": "*.o\n",
	}), map[string]bool{
		"kept.o": true, "sub/kept.o": false, "sub/x.a": true, "work/kept.o": false, "work/x.o": true,
		"away/x.o": false, "away/x.a": true, "broken/x.o": false,
	})
}

func TestIgnorerReadsNoIndexWithoutAMatch(t *testing.T) {
	r := newDiffRig(t)
	root := r.build(treetest.Files{".gitignore": "*.o\n", ".git/index": strings.Repeat("x", 20*snapshot.BlockSize)})
	r.cold()
	if r.expectIgnored(root, map[string]bool{"a.c": false}); r.reads > 3 {
		t.Errorf("%d reads", r.reads)
	}
}

func TestGitDirOf(t *testing.T) {
	for path, want := range map[string]string{"": "", ".github/x": "", "a.git/x": "", ".git": ".git", "a/b/.git/c/.git": "a/b/.git"} {
		if got, ok := gitDirOf(path); got != want || ok != (want != "") {
			t.Errorf("gitDirOf(%q) = %q, %v", path, got, ok)
		}
	}
}

func TestDiffMarksIgnored(t *testing.T) {
	type files = treetest.Files
	r := newDiffRig(t)
	for _, c := range []struct {
		both, from, to files
		want           string
	}{
		{files{".gitignore": "*.o\nout/\n"}, files{"a.o": "1", "out/x/y": "2"}, files{"a.o": "3", "out/z/": ""}, "M a.o !, D out/x/y !out, A out/z !out"},
		{files{".gitignore": "out/\n"}, files{"out": "1"}, files{"out/x": "2"}, "T out, A out/x !out"},
		// Editing the rules hides nothing.
		{nil, files{".gitignore": ""}, files{".gitignore": "data/\n", "data/x": "1"}, "M .gitignore, A data/x"},
		{nil, files{".gitignore": "a\n", "a": "1"}, files{".gitignore": "", "a": "2"}, "M .gitignore, M a"},
		// New rules hide only what is in new directories.
		{nil, files{"src/a": "1"}, files{".gitignore": "*\n", "src/a": "2", "src/b": "3", "deps/c": "4"}, "A .gitignore, A deps/c !deps, M src/a, A src/b"},
		{nil, nil, files{"app/.gitignore": "*.o\n", "app/a.o": "1"}, "A app/.gitignore, A app/a.o !"},
		{nil, files{"app/.gitignore": "deps/\n", "app/deps/a": "1"}, nil, "D app/.gitignore, D app/deps/a !app/deps"},
	} {
		if c.both != nil {
			maps.Copy(c.from, c.both)
			maps.Copy(c.to, c.both)
		}
		r.expect(r.build(c.from), r.build(c.to), DiffOptions{}, c.want)
		if slices.ContainsFunc(r.diff(r.build(c.from), r.build(c.to), DiffOptions{NoIgnore: true}), func(c Change) bool { return c.Ignored }) {
			t.Errorf("NoIgnore marks one of %s", c.want)
		}
	}
}
