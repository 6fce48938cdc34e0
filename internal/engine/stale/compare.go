package stale

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/git/ignore"
	"github.com/snapfs-go/snapfs/snapshot"
)

// compare reports whether a name differs from old, its entry in the base. If it is
// a directory to look into, it returns that instead.
func (s *search) compare(dir *folder, name string, old snapshot.Entry) (child *folder, differs bool) {
	path := snapshot.Join(dir.path, name)
	if name == ".git" || old.Type == snapshot.TypeOpaque || s.mounts[path] != "" {
		return nil, false
	}
	var now snapshot.Entry
	if st, err := s.root.Lstat(path); err == nil {
		now = snapshot.FromStat(&st)
	} else if !errors.Is(err, unix.ENOENT) {
		return nil, false
	}
	if looksSame(old, now) || s.passesOver(dir, path, now.IsDir() || !now.Exists() && old.IsDir()) {
		return nil, false
	}
	if now.IsDir() && (old.IsDir() || !old.Exists()) {
		if s.folders[path] == nil {
			s.folders[path] = &folder{path: path, parent: dir, base: old}
		}
		return s.folders[path], false
	}
	if s.holdsSame(path, old, now) {
		return nil, false
	}
	s.found = path
	return nil, true
}

// looksSame reports whether two entries need no closer look. Sockets, pipes and
// devices never do.
func looksSame(old, now snapshot.Entry) bool {
	matters := func(e snapshot.Entry) bool {
		return e.IsDir() || e.Type == snapshot.TypeFile || e.Type == snapshot.TypeSymlink
	}
	if !matters(old) && !matters(now) {
		return true
	}
	return !now.IsDir() && sameShape(old, now) && old.Mtime == now.Mtime
}

func sameShape(old, now snapshot.Entry) bool {
	const executable = 0o100
	return old.Type == now.Type && old.Size == now.Size && old.Perm&executable == now.Perm&executable
}

// holdsSame tells a file that was only touched from one that was edited. An update
// would not bring in the first, so a hint about it would never go away. In doubt it
// reports true.
func (s *search) holdsSame(path string, old, now snapshot.Entry) bool {
	if !sameShape(old, now) {
		return false
	}
	if now.Type == snapshot.TypeSymlink {
		target, err := s.root.Readlink(path)
		return err != nil || target == old.Target
	}
	if !s.spend(now.Size / bytesPerName) {
		return true
	}
	fd, err := s.root.OpenFile(path)
	if err != nil {
		return true
	}
	defer fd.Close()
	stored := s.Trees.Open(old)
	size := min(now.Size, snapshot.BlockSize)
	then, present := make([]byte, size), make([]byte, size)
	for offset := int64(0); offset < now.Size; offset += size {
		length := min(size, now.Size-offset)
		if _, err := io.ReadFull(stored, then[:length]); err != nil {
			return true
		}
		n, err := fd.ReadAt(present[:length], offset)
		if err != nil {
			return true
		}
		if !bytes.Equal(then[:length], present[:n]) {
			return false
		}
	}
	return true
}

// passesOver reports whether a path in dir is excluded, or matches git's ignore rules.
// Git's index is too slow to read here, so a tracked file that matches counts too.
func (s *search) passesOver(dir *folder, path string, isDir bool) bool {
	if s.Skip != nil && s.Skip(path, isDir) {
		return true
	}
	for ; dir != nil; dir = dir.parent {
		below := strings.TrimPrefix(path[len(dir.path):], "/")
		for _, rules := range slices.Backward(s.rulesOf(dir)) {
			if ignored, decided := rules.Match(below, isDir); decided {
				return ignored
			}
		}
	}
	return false
}

// rulesOf returns a directory's own rules. The last has the first say.
func (s *search) rulesOf(dir *folder) []ignore.Rules {
	if dir.rulesRead {
		return dir.rules
	}
	dir.rulesRead = true
	files := []string{snapshot.Join(dir.path, ".gitignore")}
	if dir.parent == nil {
		files = []string{".git/info/exclude", ".gitignore"}
	}
	for _, file := range files {
		if text := s.readSmall(file); len(text) > 0 {
			dir.rules = append(dir.rules, ignore.Parse(text))
		}
	}
	return dir.rules
}

// readSmall returns nothing for what is not a small regular file.
func (s *search) readSmall(path string) []byte {
	const largest = 1 << 20
	st, err := s.root.Lstat(path)
	if err != nil || st.Mode&unix.S_IFMT != unix.S_IFREG || st.Size > largest {
		return nil
	}
	fd, err := s.root.OpenFile(path)
	if err != nil {
		return nil
	}
	defer fd.Close()
	text := make([]byte, st.Size)
	n, _ := fd.ReadAt(text, 0) // Part of the rules is better than none.
	return text[:n]
}
