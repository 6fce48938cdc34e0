package strategytest

import (
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/strategy"
)

// file is what the suite compares of a file or a symlink.
type file struct {
	data             string // or the target
	link, executable bool
}

func text(data string) *file   { return &file{data: data} }
func script(data string) *file { return &file{data: data, executable: true} }
func link(target string) *file { return &file{data: target, link: true} }

func (f *file) String() string {
	switch {
	case f == nil:
		return "nothing"
	case f.link:
		return fmt.Sprintf("a symlink to %q", f.data)
	case f.executable:
		return fmt.Sprintf("an executable of %d bytes, %.40q", len(f.data), f.data)
	}
	return fmt.Sprintf("a file of %d bytes, %.40q", len(f.data), f.data)
}

// tree holds files by path. Among edits, nil stands for a removal.
type tree map[string]*file

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newSource makes a repository in which everything is committed.
func newSource(t *testing.T) string {
	parent, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	dir := filepath.Join(parent, "source")
	edit(t, dir, tree{
		".gitignore": text("*.log\nbuild/\n"), "README": text("read me\n"), "empty": text(""),
		"run.sh": script("#!/bin/sh\n"), "link": link("README"),
		"src/main": text("main\n"), "src/lib/one": text("one\n"), "src/lib/two": text("two\n"), "docs/guide": text("guide\n"),
	})
	treetest.Git(t, dir, "init", "--quiet", "--template=", "--initial-branch=main")
	treetest.Git(t, dir, "add", ".")
	treetest.Git(t, dir, "-c", "maintenance.auto=false", "commit", "--quiet", "--message=Start")
	return dir
}

func inGit(path string) bool { return path == ".git" || strings.HasPrefix(path, ".git/") }

func scan(t *testing.T, dir string) tree {
	t.Helper()
	found := tree{}
	// The slash follows a root that is a symlink.
	must(t, filepath.WalkDir(dir+"/", func(name string, d fs.DirEntry, err error) error {
		path := strings.TrimPrefix(name, dir+"/")
		switch {
		case err != nil:
			return err
		case inGit(path) && d.IsDir():
			return fs.SkipDir
		case inGit(path) || d.IsDir():
			return nil
		case d.Type() == fs.ModeSymlink:
			target, err := os.Readlink(name)
			found[path] = link(target)
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is a special file", name)
		}
		data, err := os.ReadFile(name)
		found[path] = &file{data: string(data), executable: info.Mode()&0o100 != 0}
		return err
	}))
	return found
}

// edit changes a directory as a tool would. A file is rewritten in place, which
// shows up a strategy that shares it with the source.
func edit(t *testing.T, dir string, edits tree) {
	t.Helper()
	for _, path := range slices.Sorted(maps.Keys(edits)) {
		name, f := filepath.Join(dir, path), edits[path]
		if f == nil {
			must(t, os.RemoveAll(name))
			continue
		}
		makeRoom(t, dir, path, !f.link)
		if f.link {
			must(t, os.Symlink(f.data, name))
			continue
		}
		mode := fs.FileMode(0o644)
		if f.executable {
			mode = 0o755
		}
		must(t, os.WriteFile(name, []byte(f.data), mode))
		must(t, os.Chmod(name, mode))
	}
}

// makeRoom makes a path's directories, and removes whatever is in their way or
// in the path's place.
func makeRoom(t *testing.T, dir, path string, keepFile bool) {
	t.Helper()
	for up := range parents(path) {
		if info, err := os.Lstat(filepath.Join(dir, up)); err == nil && !info.IsDir() {
			must(t, os.Remove(filepath.Join(dir, up)))
		}
	}
	name := filepath.Join(dir, path)
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	if info, err := os.Lstat(name); err == nil && (!keepFile || !info.Mode().IsRegular()) {
		must(t, os.RemoveAll(name))
	}
}

// parents yields the directories above a path, outermost first.
func parents(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(path) {
			if path[i] == '/' && !yield(path[:i]) {
				return
			}
		}
	}
}

// compare says how each path changed.
func compare(before, after tree) map[string]strategy.Status {
	changes := map[string]strategy.Status{}
	for path := range before {
		if after[path] == nil {
			changes[path] = strategy.Deleted
		}
	}
	for path, now := range after {
		switch was := before[path]; {
		case was == nil:
			changes[path] = strategy.Added
		case was.link != now.link:
			changes[path] = strategy.TypeChanged
		case *was != *now:
			changes[path] = strategy.Modified
		}
	}
	return changes
}

func wantTree(t *testing.T, what, dir string, want tree) {
	t.Helper()
	got := scan(t, dir)
	wrong := slices.Sorted(maps.Keys(compare(want, got)))
	for _, path := range wrong {
		t.Errorf("%s has at %q %v; want %v", what, path, got[path], want[path])
	}
	if len(wrong) > 0 {
		t.FailNow()
	}
}
