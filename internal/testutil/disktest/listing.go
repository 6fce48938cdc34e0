package disktest

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// Detail says what a [Listing] holds beside types, modes, data and the extended
// attributes of the user namespace.
type Detail int

// The details, to be or-ed.
const (
	Times        Detail = 1 << iota // modification times
	Links                           // which names are one file
	Owners                          // user and group
	LinkCounts                      // of all but directories; names elsewhere count too
	SystemXattrs                    // all but those of the security namespace
	Identity                        // inode numbers, ctimes and directories' link counts

	Everything Detail = 1<<iota - 1
)

// Listing describes each path of a directory in a line. The root is ".".
type Listing map[string]string

// List describes dir and all below it.
func List(tb testing.TB, dir string, detail Detail) Listing {
	tb.Helper()
	list, err := scan(dir, detail)
	Must(tb, err)
	return list
}

// Scan describes all that lies below dir, and leaves out dir itself.
func Scan(dir string, detail Detail) (Listing, error) {
	list, err := scan(dir+"/", detail)
	delete(list, ".")
	return list, err
}

// Diff describes where l is not want. It is empty if they are equal.
func (l Listing) Diff(want Listing) string {
	all := maps.Clone(l)
	maps.Copy(all, want)
	var out strings.Builder
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if l[path] != want[path] {
			fmt.Fprintf(&out, "\n%q: got [%s], want [%s]", path, l[path], want[path])
		}
	}
	return out.String()
}

// Check is [Listing.Diff] as an error.
func (l Listing) Check(want Listing) error {
	if diff := l.Diff(want); diff != "" {
		return errors.New("the directories differ:" + diff)
	}
	return nil
}

// Compare returns an error that lists how what lies below got differs from want.
func Compare(want, got string, detail Detail) error {
	a, errA := Scan(want, detail)
	b, errB := Scan(got, detail)
	return cmp.Or(errA, errB, b.Check(a))
}

type scanner struct {
	detail    Detail
	firstName map[string]string // by device and inode
	buf       []byte
}

func scan(dir string, detail Detail) (Listing, error) {
	list, s := Listing{}, scanner{detail, map[string]string{}, make([]byte, 64<<10)}
	return list, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		name, relErr := filepath.Rel(dir, path)
		if err := cmp.Or(err, relErr); err != nil {
			return err
		}
		if list[name] != "" {
			return fmt.Errorf("%q is listed twice", path)
		}
		if list[name], err = s.describe(path, name); err != nil {
			return fmt.Errorf("%q: %w", path, err)
		}
		return nil
	})
}

func (s *scanner) describe(path, name string) (string, error) {
	var st unix.Stat_t
	if err := unix.Lstat(path, &st); err != nil {
		return "", err
	}
	data, dataErr := dataOf(path, &st)
	xattrs, xattrsErr := s.xattrs(path)
	line := fmt.Sprintf("%o%s%s", st.Mode, data, xattrs)
	if s.detail&Times != 0 {
		line += fmt.Sprintf(" at %d.%09d", st.Mtim.Sec, st.Mtim.Nsec)
	}
	if s.detail&Owners != 0 {
		line += fmt.Sprintf(" by %d:%d", st.Uid, st.Gid)
	}
	if s.detail&Identity != 0 {
		line += fmt.Sprintf(" inode %d changed at %d.%09d", st.Ino, st.Ctim.Sec, st.Ctim.Nsec)
	}
	if s.detail&Identity != 0 || s.detail&LinkCounts != 0 && st.Mode&unix.S_IFMT != unix.S_IFDIR {
		line += fmt.Sprintf(" with %d links", st.Nlink)
	}
	id := fmt.Sprint(st.Dev, st.Ino)
	if first, seen := s.firstName[id]; seen && s.detail&Links != 0 {
		line += " linked to " + first
	} else {
		s.firstName[id] = name
	}
	return line, errors.Join(dataErr, xattrsErr)
}

func dataOf(path string, st *unix.Stat_t) (string, error) {
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFLNK:
		target, err := os.Readlink(path)
		return " -> " + target, err
	case unix.S_IFCHR, unix.S_IFBLK:
		return fmt.Sprintf(" device %#x", st.Rdev), nil
	case unix.S_IFREG:
		f, err := os.Open(path)
		if err != nil {
			return "", err
		}
		const shown = 32
		sum := sha256.New()
		head, headErr := io.ReadAll(io.TeeReader(io.LimitReader(f, shown), sum))
		rest, err := io.Copy(sum, f)
		text := fmt.Sprintf(" %q", head)
		if rest > 0 || st.Size != int64(len(head)) {
			text += fmt.Sprintf(" %d bytes %.8x", st.Size, sum.Sum(nil))
		}
		return text, errors.Join(headErr, err, f.Close())
	}
	return "", nil
}

func (s *scanner) xattrs(path string) (text string, _ error) {
	n, err := unix.Llistxattr(path, s.buf)
	if errors.Is(err, unix.ENOTSUP) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	for _, name := range slices.Sorted(strings.SplitSeq(string(s.buf[:n]), "\x00")) {
		space, _, _ := strings.Cut(name, ".")
		if space != "user" && (s.detail&SystemXattrs == 0 || space == "security" || name == "") {
			continue
		}
		if n, err = unix.Lgetxattr(path, name, s.buf); err != nil {
			return "", err
		}
		text += fmt.Sprintf(" %s=%q", name, s.buf[:n])
	}
	return text, nil
}
