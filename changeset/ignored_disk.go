package changeset

import (
	"os"
	"path/filepath"
	"sync"

	"github.com/snapfs-go/snapfs/snapshot"
)

// IgnoredDirs returns a test, for one walk of a real directory, of whether git
// ignores a directory in it and tracks nothing there. It is safe for concurrent
// use. Where the rules cannot be read, nothing is ignored.
func IgnoredDirs(root string) func(path string) bool {
	var mu sync.Mutex
	ig := &ignorer{onDisk: root, dirs: map[string]*ignoreScope{}}
	return func(path string) bool {
		mu.Lock()
		defer mu.Unlock()
		ignored, err := ig.ignored(path, true)
		return ignored && err == nil
	}
}

// find returns the entry at a path. On disk it has only a type and a size.
func (ig *ignorer) find(path string) (snapshot.Entry, error) {
	if ig.onDisk == "" {
		return ig.trees.Find(ig.root, path)
	}
	switch info, err := os.Lstat(filepath.Join(ig.onDisk, path)); {
	case os.IsNotExist(err):
		return snapshot.Entry{}, nil
	case err != nil:
		return snapshot.Entry{}, err
	case info.IsDir():
		return snapshot.Entry{Type: snapshot.TypeDir}, nil
	case info.Mode().IsRegular():
		return snapshot.Entry{Type: snapshot.TypeFile, Size: info.Size()}, nil
	}
	return snapshot.Entry{Type: snapshot.TypeOpaque}, nil
}

// lookup is find for a name in the directory dir, whose entry is e.
func (ig *ignorer) lookup(dir string, e snapshot.Entry, name string) (snapshot.Entry, error) {
	if ig.onDisk == "" {
		return ig.trees.Lookup(e, name)
	}
	return ig.find(snapshot.Join(dir, name))
}

// read returns nothing for what is not a regular file of at most limit bytes.
func (ig *ignorer) read(path string, limit int64) ([]byte, error) {
	e, err := ig.find(path)
	if err != nil || e.Type != snapshot.TypeFile || e.Size > limit {
		return nil, err
	}
	if ig.onDisk != "" {
		return os.ReadFile(filepath.Join(ig.onDisk, path))
	}
	return ig.trees.ReadFile(e)
}

// reach returns the path from the root to target, which a file in dir names. A
// tree cannot follow an absolute one.
func (ig *ignorer) reach(dir, target string) (string, bool) {
	if !filepath.IsAbs(target) {
		return filepath.Join(dir, target), true
	}
	rel, err := filepath.Rel(ig.onDisk, target)
	return rel, err == nil
}
