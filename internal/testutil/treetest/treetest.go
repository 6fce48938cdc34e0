// Package treetest builds trees and git repositories for tests, and reads them back.
package treetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Files describes a tree by path. Parents are implied.
//
//	"a/b":  "text"    a file with mode 0644
//	"run*": "text"    a file called run, with mode 0755
//	"link": "-> a/b"  a symlink
//	"dir/": ""        a directory, which needs naming only if it is empty
type Files = map[string]string

const arrow = "-> "

// parse turns one item of [Files] into a path and an entry without content.
func parse(key, value string) (string, snapshot.Entry) {
	if path, ok := strings.CutSuffix(key, "/"); ok {
		return path, snapshot.Entry{Type: snapshot.TypeDir, Perm: 0o755}
	}
	if path, ok := strings.CutSuffix(key, "*"); ok {
		return path, snapshot.Entry{Type: snapshot.TypeFile, Perm: 0o755}
	}
	if target, ok := strings.CutPrefix(value, arrow); ok {
		return key, snapshot.Entry{Type: snapshot.TypeSymlink, Perm: 0o777, Target: target}
	}
	return key, snapshot.Entry{Type: snapshot.TypeFile, Perm: 0o644}
}

// Build returns the root of a tree of files. Times, owners and inode numbers are zero.
func Build(tb testing.TB, trees *snapshot.Store, files Files) snapshot.Entry {
	tb.Helper()
	_, dir := parse("/", "")
	edits := map[string]snapshot.Entry{"": dir}
	for key, value := range files {
		path, e := parse(key, value)
		if e.Type == snapshot.TypeFile {
			var err error
			e, err = trees.WriteFile(e, strings.NewReader(value))
			disktest.Must(tb, err)
		}
		for ; path != ""; path, _ = snapshot.Split(path) {
			edits[path], e = e, dir
		}
	}
	root, err := trees.Edit(dir, edits)
	disktest.Must(tb, err)
	return root
}

// Import returns the root of a tree of all that is in a real directory.
func Import(tb testing.TB, trees *snapshot.Store, dir string) snapshot.Entry {
	tb.Helper()
	imported, err := trees.Import(tb.Context(), dir, snapshot.ImportOptions{})
	disktest.Must(tb, err)
	return imported.Root
}

// Change returns root with the entry at path, which may be absent, as change leaves it.
func Change(tb testing.TB, trees *snapshot.Store, root snapshot.Entry, path string, change func(e *snapshot.Entry)) snapshot.Entry {
	tb.Helper()
	e, err := trees.Find(root, path)
	disktest.Must(tb, err)
	change(&e)
	root, err = trees.Edit(root, map[string]snapshot.Entry{path: e})
	disktest.Must(tb, err)
	return root
}

// Read is the reverse of [Build]. It gives any other type of entry as "<special>"
// or "<opaque>".
func Read(tb testing.TB, trees *snapshot.Store, root snapshot.Entry) Files {
	tb.Helper()
	files := Files{}
	disktest.Must(tb, trees.Walk(root, "", func(path string, e snapshot.Entry) error {
		switch e.Type {
		case snapshot.TypeDir:
			if path != "" && e.Content.IsZero() {
				files[path+"/"] = ""
			}
		case snapshot.TypeSymlink:
			files[path] = arrow + e.Target
		case snapshot.TypeFile:
			if e.Perm&0o100 != 0 {
				path += "*"
			}
			data, err := trees.ReadFile(e)
			files[path] = string(data)
			return err
		case snapshot.TypeOpaque:
			files[path] = "<opaque>"
		default:
			files[path] = "<special>"
		}
		return nil
	}))
	return files
}

// WriteDir puts files into a real directory, and returns that directory.
func WriteDir(tb testing.TB, dir string, files Files) string {
	tb.Helper()
	for key, value := range files {
		path, e := parse(key, value)
		path = filepath.Join(dir, path)
		disktest.Must(tb, os.MkdirAll(filepath.Dir(path), 0o755))
		switch e.Type {
		case snapshot.TypeDir:
			disktest.Must(tb, os.MkdirAll(path, 0o755))
		case snapshot.TypeSymlink:
			disktest.Must(tb, os.Symlink(e.Target, path))
		default:
			disktest.Must(tb, os.WriteFile(path, []byte(value), 0o600))
			disktest.Must(tb, os.Chmod(path, os.FileMode(e.Perm)))
		}
	}
	return dir
}

// Git runs git in dir, apart from the user's settings and from any repository
// above dir, and returns its standard output. The test fails if git does.
func Git(tb testing.TB, dir string, args ...string) string {
	tb.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(tb.Context(), testenv.Program(tb, "git", "git"), args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + dir + "/..",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	out, err := cmd.Output()
	if err != nil {
		tb.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(out)
}
