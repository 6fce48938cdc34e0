package dirwrite

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/snapshot"
)

// pending is an entry with its path on disk, and the one that it will have.
type pending struct {
	where, path string
	entry       *snapshot.Entry
}

// linkSet gathers what must wait until every file has been written under one name.
type linkSet struct {
	mu     sync.Mutex
	firsts map[snapshot.Entry]string // paths on disk, by linkKey
	others []pending
	// dirs stay open to us while links are made in and out of them. Children
	// come before parents.
	dirs []pending
}

// linkKey is equal for names that may be one file. The id alone would do in a
// sound tree; with the rest, no name can get bytes or a mode that are not its own.
func linkKey(e *snapshot.Entry) snapshot.Entry {
	key := *e
	key.Name, key.Ino, key.Ctime, key.Atime = "", 0, snapshot.Time{}, snapshot.Time{}
	return key
}

// first reports whether p is the first name of its file, and else keeps it.
func (s *linkSet) first(p pending) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := linkKey(p.entry)
	if _, seen := s.firsts[key]; seen {
		s.others = append(s.others, p)
		return false
	}
	if s.firsts == nil {
		s.firsts = map[snapshot.Entry]string{}
	}
	s.firsts[key] = p.where
	return true
}

func (s *linkSet) postpone(dir pending) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dirs = append(s.dirs, dir)
}

func (w *writer) finishLinks() error {
	source, target := w.cursor(), w.cursor()
	defer source.Close()
	defer target.Close()
	for _, p := range w.links.others {
		from, err := locate(source, w.links.firsts[linkKey(p.entry)])
		if err != nil {
			return err
		}
		at, err := locate(target, p.where)
		if err != nil {
			return err
		}
		at.path = p.path
		if err := w.link(from, at, p.entry); err != nil {
			return err
		}
	}
	for _, p := range w.links.dirs {
		fd, err := target.Dir(p.where)
		if err != nil {
			return failed("open", p.path, err)
		}
		if err := w.seal(place{fd, ".", p.path}, fd, p.entry); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) link(from, at place, e *snapshot.Entry) error {
	err := w.do("link", at.path, func() error { return unix.Linkat(int(from.dir), from.name, int(at.dir), at.name, 0) })
	if isAny(err, unix.EXDEV, unix.EMLINK, unix.EPERM, unix.ENOENT) || unsupported(err) {
		w.skip(at.path, "it is a copy, since a hard link cannot be made here")
		return w.leaf(at, e)
	}
	return err
}

// offerLinks lets new names join the files, already in place, that they are
// hard links of.
func (a *applier) offerLinks(puts []*step) error {
	written, linked := make(map[string]bool, len(puts)), false
	for _, s := range puts {
		written[s.path] = true
		linked = linked || s.to.Link != 0 || s.to.HasLinks
	}
	if !linked {
		return nil
	}
	groups, err := a.trees.Links(a.plan.To)
	if err != nil {
		return err
	}
	c := a.cursor()
	defer c.Close()
	for _, paths := range groups {
		var present []string
		for _, path := range paths {
			above := path
			for above != "" && !written[above] {
				above, _ = snapshot.Split(above)
			}
			if above == "" {
				present = append(present, path)
			}
		}
		for i := 0; i < len(present) && len(present) < len(paths); i++ {
			e, err := a.trees.Find(a.plan.To, present[i])
			if err != nil {
				return err
			}
			if at, err := locate(c, present[i]); err == nil && a.linkable(at, &e) {
				a.links.first(pending{where: at.path, entry: &e})
				break
			}
		}
	}
	return nil
}

func (a *applier) linkable(at place, e *snapshot.Entry) bool {
	st, err := at.dir.Lstat(at.name)
	if err != nil || snapshot.FromStat(&st).Mtime != e.Mtime {
		return false
	}
	same, err := a.holds(at, e, true)
	return same && err == nil
}
