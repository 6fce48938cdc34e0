package changeset

import (
	"errors"
	"sync"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/snapshot"
)

// A base and its source differ in the times and inode numbers of every file that
// was ever committed, and under a strategy that copies, of all files. Their hashes
// then cannot show that nothing has changed, so the answers are remembered.

// alike reports whether a and b are the [snapshot.Entry.Same], with all below them.
func alike(trees *snapshot.Store, a, b snapshot.Entry) (bool, error) {
	if !a.Same(b) || a.Content == b.Content {
		return a.Same(b), nil
	}
	pair := dirPair{a.Content, b.Content}
	if same, known := comparedDirs.get(pair); known {
		return same, nil
	}
	err := trees.DiffDir(a, b, func(a, b snapshot.Entry) error {
		same, err := alike(trees, a, b)
		if err == nil && !same {
			return errDiffers
		}
		return err
	})
	if err != nil && !errors.Is(err, errDiffers) {
		return false, err
	}
	comparedDirs.put(pair, err == nil)
	return err == nil, nil
}

// dirPair is the contents of two directories.
type dirPair [2]cas.Hash

// comparedDirs serves all stores, since an answer follows from the hashes alone.
var comparedDirs pairMemory

// pairMemory keeps the latest answers in two generations, of about 4 MiB each.
type pairMemory struct {
	mu         sync.Mutex
	young, old map[dirPair]bool
}

func (m *pairMemory) get(pair dirPair) (same, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if same, known = m.young[pair]; known {
		return same, true
	}
	same, known = m.old[pair]
	return same, known
}

func (m *pairMemory) put(pair dirPair, same bool) {
	const generation = 50_000
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.young == nil || len(m.young) >= generation {
		m.old, m.young = m.young, map[dirPair]bool{}
	}
	m.young[pair] = same
}
