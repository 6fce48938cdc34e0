package gitstate

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/snapfs-go/snapfs/snapshot"
)

// Head is where HEAD stands. It is zero without a repository.
type Head struct {
	Ref string // the branch's full name; empty if HEAD is detached
	ID  string // the commit; empty before a branch's first
}

// File is the content of a HEAD that stands there.
func (h Head) File() string {
	if h.Ref != "" {
		return "ref: " + h.Ref + "\n"
	}
	return h.ID + "\n"
}

// HeadIn reads the HEAD of a git directory in a tree.
func HeadIn(trees *snapshot.Store, dir snapshot.Entry) (Head, error) {
	return readHead((&State{trees: trees, dir: dir}).ReadFile)
}

// HeadOnDisk reads the HEAD of a real git directory.
func HeadOnDisk(dir string) (Head, error) {
	return readHead(func(name string) ([]byte, error) {
		path := filepath.Join(dir, name)
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return nil, nil
		}
		if err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
			return nil, err
		}
		return os.ReadFile(path)
	})
}

func readHead(read func(name string) ([]byte, error)) (Head, error) {
	const maxDepth = 5 // of symbolic refs, as in git
	var head Head
	name := "HEAD"
	for range maxDepth {
		data, err := read(name)
		if err == nil && data == nil && name != "HEAD" {
			data, err = read("packed-refs")
			data = []byte(parsePacked(data)[name])
		}
		if err != nil {
			return Head{}, err
		}
		value := strings.TrimSpace(string(data))
		target, symbolic := strings.CutPrefix(value, "ref:")
		if !symbolic {
			head.ID = value
			break
		}
		if name = strings.TrimSpace(target); !validRef(name) {
			break
		}
		head.Ref = name
	}
	return head, nil
}
