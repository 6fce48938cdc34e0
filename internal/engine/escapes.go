package engine

import (
	"path/filepath"
	"sync"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/snapshot"
)

// maxPlainDirs bounds the memory of an [escapeFinder], to about 10 MiB.
const maxPlainDirs = 1 << 17

// escapeFinder finds the entries of a tree that may lead out of it. It remembers the
// directories that hold none, so a further sandbox of a source costs what changed.
// The zero value is ready, and safe for concurrent use.
type escapeFinder struct {
	mu    sync.Mutex
	plain map[cas.Hash]bool
}

// mayEscape must not depend on where e lies, since equal directories are judged once.
func mayEscape(e *snapshot.Entry) bool {
	if e.Type == snapshot.TypeSymlink && (filepath.IsAbs(e.Target) || isSharedGitName(e.Name)) {
		return true
	}
	return e.Name == "pyvenv.cfg"
}

// find calls found, in order, for each such entry below dir, which stands at path.
func (f *escapeFinder) find(trees *snapshot.Store, dir snapshot.Entry, path string, found func(string, snapshot.Entry)) error {
	if f.isPlain(dir) {
		return nil
	}
	entries, err := trees.List(dir)
	if err != nil {
		return err
	}
	plain := true
	for i := range entries {
		e := &entries[i]
		if mayEscape(e) {
			plain = false
			found(snapshot.Join(path, e.Name), *e)
		}
		if !e.IsDir() {
			continue
		}
		if err := f.find(trees, *e, snapshot.Join(path, e.Name), found); err != nil {
			return err
		}
		plain = plain && f.isPlain(*e)
	}
	if plain {
		f.notePlain(dir)
	}
	return nil
}

func (f *escapeFinder) isPlain(dir snapshot.Entry) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.plain[dir.Content]
}

func (f *escapeFinder) notePlain(dir snapshot.Entry) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.plain == nil || len(f.plain) >= maxPlainDirs {
		f.plain = map[cas.Hash]bool{}
	}
	f.plain[dir.Content] = true
}
