package gitindex

import (
	"slices"
	"sync"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/snapshot"
)

const (
	// keptIndexes is enough for a base, a sandbox and its source.
	keptIndexes = 3
	// keepTime is how long unused indexes are kept, at least. A large one takes tens of megabytes.
	keepTime = time.Minute
)

// recent has the indexes that were last asked for, the newest last.
var recent struct {
	mu      sync.Mutex
	indexes []keptIndex
	// expiring says that a call of expireRecent is to come.
	used, expiring bool
}

// contentKey is equal for files with equal bytes.
type contentKey struct {
	content cas.Hash
	size    int64
}

type keptIndex struct {
	key   contentKey
	index Index
}

// Recent is [Parse] for the file "index", whose entry is e. It gets the files of the
// git directory from read, unless it has parsed that content lately: parsing costs as
// much as the project has files. The result is shared, and must not be changed.
func Recent(e snapshot.Entry, read func(name string) ([]byte, error)) (Index, error) {
	key := contentKey{e.Content, e.Size}
	if index, ok := findRecent(key); ok {
		keepRecent(keptIndex{key, index})
		return index, nil
	}
	data, err := read("index")
	if err != nil {
		return nil, err
	}
	split := false
	index, err := Parse(data, func(name string) ([]byte, error) {
		split = true
		return read(name)
	})
	// A split index depends on a second file, and an entry without content may be a real file's.
	if err == nil && !split && !e.Content.IsZero() {
		keepRecent(keptIndex{key, index})
	}
	return index, err
}

func findRecent(key contentKey) (Index, bool) {
	recent.mu.Lock()
	defer recent.mu.Unlock()
	for _, kept := range recent.indexes {
		if kept.key == key {
			return kept.index, true
		}
	}
	return nil, false
}

func keepRecent(newest keptIndex) {
	recent.mu.Lock()
	defer recent.mu.Unlock()
	others := slices.DeleteFunc(recent.indexes, func(kept keptIndex) bool { return kept.key == newest.key })
	if len(others) == keptIndexes {
		others = slices.Delete(others, 0, 1)
	}
	others = append(others, newest)
	recent.indexes = others
	recent.used = true
	if !recent.expiring {
		recent.expiring = true
		time.AfterFunc(keepTime, expireRecent)
	}
}

// expireRecent drops the indexes unless one was used since its last call.
func expireRecent() {
	recent.mu.Lock()
	defer recent.mu.Unlock()
	if recent.used {
		recent.used = false
		time.AfterFunc(keepTime, expireRecent)
		return
	}
	recent.indexes, recent.expiring = nil, false
}
