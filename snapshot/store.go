package snapshot

import (
	"errors"
	"fmt"

	"github.com/snapfs-go/snapfs/cas"
)

var (
	// ErrInvalid reports an entry or a path that no tree can hold.
	ErrInvalid = errors.New("not valid in a tree")
	// ErrNotDir reports a path that leads through something other than a directory.
	ErrNotDir = errors.New("not a directory")
)

// Objects is where trees are kept. [cas.Store] is one; a wrapper can count or
// cap what one user of it adds.
type Objects interface {
	Put(data []byte) (cas.Hash, error)
	PutRaw(data []byte) (cas.Hash, error)
	AppendTo(buf []byte, h cas.Hash) ([]byte, error)
}

// Store reads and writes trees. It is safe for concurrent use. What it writes
// is durable once the object store has been synced.
type Store struct {
	objects Objects
	cache   *cache
}

// NewStore returns a store of trees over objects.
func NewStore(objects Objects) *Store {
	return &Store{objects: objects, cache: newCache(cacheBudget)}
}

// Via returns a store that shares the caches of s but reaches the same objects
// through a wrapper.
func (s *Store) Via(objects Objects) *Store {
	return &Store{objects: objects, cache: s.cache}
}

// Objects returns where s keeps its trees.
func (s *Store) Objects() Objects { return s.objects }

// DropCache gives up the memory of the objects that s has decoded. They are read again when needed.
func (s *Store) DropCache() { s.cache.drop() }

// load returns the decoded form of an object, from the cache if it is there.
// decode also gives the memory that its result takes.
func load[T any](s *Store, what string, h cas.Hash, decode func([]byte) (T, int, bool)) (T, error) {
	value, ok := s.cache.get(h).(T)
	if ok {
		return value, nil
	}
	data, err := s.objects.AppendTo(nil, h)
	if err != nil {
		return value, err
	}
	value, cost, ok := decode(data)
	if !ok {
		return value, malformed(what, h)
	}
	s.cache.put(h, value, cost)
	return value, nil
}

func malformed(what string, h cas.Hash) error {
	return fmt.Errorf("malformed %s %s: %w", what, h, cas.ErrDamaged)
}
