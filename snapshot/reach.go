package snapshot

import (
	"hash/maphash"

	"github.com/snapfs-go/snapfs/cas"
)

// Reach visits the objects of trees, for the collector, the checker and
// transfers. It reads each directory node and block list once, however many
// trees share it. It is not safe for concurrent use.
type Reach struct {
	store *Store
	visit func(h cas.Hash) error
	// seen is kept apart from the visitor's own records, and by role: a file
	// may hold the very bytes of a directory node or of a list.
	seen map[role]bool
	// only, during Outline, picks the files to visit by their names.
	only func(name string) bool

	// Failed, if set, is told of each entry that lacks an object or has a
	// damaged one, with its path. If it returns nil the walk goes on.
	Failed func(path string, e Entry, err error) error
}

// digestSeed seeds the digests that are only ever compared in memory.
var digestSeed = maphash.MakeSeed()

type role struct {
	hash    cas.Hash
	depth   int8   // of a list; 0 for a directory node
	outline bool   // only the outline below it was visited
	claim   uint32 // a digest of what an index says of a directory node
}

// NewReach returns a walker that calls visit for each object, before reading
// it. Blocks are not read, and may be visited more than once.
func (s *Store) NewReach(visit func(h cas.Hash) error) *Reach {
	return &Reach{store: s, visit: visit, seen: map[role]bool{}}
}

// Tree visits all that e needs.
func (r *Reach) Tree(e Entry) error {
	_, err := r.entry("", &e)
	return err
}

// Outline visits the directories of e, and only the files whose name keep
// accepts. Every call on one walker must pass the same keep.
func (r *Reach) Outline(e Entry, keep func(name string) bool) error {
	r.only = keep
	defer func() { r.only = nil }()
	return r.Tree(e)
}

// entry reports whether all below e is sound. Only sound nodes count as seen,
// so that damage is reported in every tree, and at every path, that it touches.
func (r *Reach) entry(dir string, e *Entry) (sound bool, err error) {
	if e.Content.IsZero() {
		return true, nil
	}
	if e.Type == TypeDir {
		return r.dir(Join(dir, e.Name), e, 0, dirRef{hash: e.Content})
	}
	if r.only != nil && !r.only(e.Name) {
		return true, nil
	}
	if err := r.file(e.Content, depthOf(e.Size)); err != nil {
		return false, r.fail(Join(dir, e.Name), e, err)
	}
	return true, nil
}

func (r *Reach) fail(path string, e *Entry, err error) error {
	if r.Failed == nil {
		return err
	}
	return r.Failed(path, *e, err)
}

// dir visits a node of e. above is the level of the index that points to it, or
// zero for the top node.
func (r *Reach) dir(path string, e *Entry, above int, ref dirRef) (bool, error) {
	key := role{hash: ref.hash, claim: uint32(maphash.Comparable(digestSeed, ref)) + uint32(above)}
	if r.seen[key] {
		return true, nil
	}
	key.outline = r.only != nil
	if key.outline && r.seen[key] {
		return true, nil
	}
	n, err := fetch(r, "directory", ref.hash, decodeDirNode)
	if err == nil && above > 0 {
		err = n.checkAgainst(above, ref)
	}
	if err != nil {
		return false, r.fail(path, e, err)
	}
	all := true
	for i := range len(n.entries) + len(n.children) {
		var sound bool
		if n.level == 0 {
			sound, err = r.entry(path, &n.entries[i])
		} else {
			sound, err = r.dir(path, e, n.level, n.children[i])
		}
		if err != nil {
			return false, err
		}
		all = all && sound
	}
	if all {
		r.seen[key] = true
	}
	return all, nil
}

func (r *Reach) file(h cas.Hash, depth int) error {
	if h.IsZero() {
		return nil
	}
	if depth == 0 {
		return r.visit(h)
	}
	if r.seen[role{hash: h, depth: int8(depth)}] {
		return nil
	}
	list, err := fetch(r, "block list", h, decodeBlockList)
	for i := 0; err == nil && i < len(list); i++ {
		err = r.file(list[i], depth-1)
	}
	if err == nil {
		r.seen[role{hash: h, depth: int8(depth)}] = true
	}
	return err
}

// fetch visits and reads an object. It goes past the cache, which would hide
// damage on disk and be emptied by a walk of everything.
func fetch[T any](r *Reach, what string, h cas.Hash, decode func([]byte) (T, int, bool)) (value T, err error) {
	if err := r.visit(h); err != nil {
		return value, err
	}
	data, err := r.store.objects.AppendTo(nil, h)
	if err != nil {
		return value, err
	}
	value, _, ok := decode(data)
	if !ok {
		return value, malformed(what, h)
	}
	return value, nil
}
