package gitstate

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/git/reftable"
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

// HeadOnDisk reads the HEAD of a real git directory, or of the one that a .git file
// names. A linked worktree has its own HEAD, and the common directory's branches.
func HeadOnDisk(dir string) (Head, error) {
	parent, name := filepath.Split(dir)
	named, err := namedDir(parent, name, "gitdir: ")
	if err != nil {
		return Head{}, err
	}
	dir = cmp.Or(named, dir)
	common, err := namedDir(dir, "commondir", "")
	if err != nil {
		return Head{}, err
	}
	if common == "" {
		return readHead(filesIn(dir))
	}
	own, ownErr := openRefs(filesIn(dir))
	shared, sharedErr := openRefs(filesIn(common))
	if err := cmp.Or(ownErr, sharedErr); err != nil {
		return Head{}, err
	}
	return followHead(func(name string) (string, error) {
		if name == "HEAD" {
			return own(name)
		}
		return shared(name)
	})
}

// namedDir returns the directory that a file in dir names after prefix, or "".
func namedDir(dir, file, prefix string) (string, error) {
	data, err := filesIn(dir)(file)
	target, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), prefix)
	if err != nil || !ok || target == "" {
		return "", err
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return target, nil
}

// filesIn returns a function that reads a regular file below a real directory, or
// gives nothing if there is none.
func filesIn(dir string) func(name string) ([]byte, error) {
	return func(name string) ([]byte, error) {
		path := filepath.Join(dir, name)
		info, err := os.Lstat(path)
		if err == nil && (!info.Mode().IsRegular() || info.Size() > maxFile) {
			return nil, nil
		}
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return nil, nil
		}
		return data, err
	}
}

func readHead(read func(name string) ([]byte, error)) (Head, error) {
	readRef, err := openRefs(read)
	if err != nil {
		return Head{}, err
	}
	return followHead(readRef)
}

// openRefs is refReader for a git directory in either format.
func openRefs(read func(name string) ([]byte, error)) (func(name string) (string, error), error) {
	stack, err := readStack(read)
	if errors.Is(err, reftable.ErrUnreadable) {
		// Git may have compacted the tables since their list was read.
		stack, err = readStack(read)
	}
	if err != nil && !errors.Is(err, reftable.ErrUnreadable) {
		return nil, err
	}
	return refReader(stack, read), nil
}

// refReader returns a function that gives the value of one ref, from stack or, if
// that is nil, from files.
func refReader(stack *reftable.Stack, read func(name string) ([]byte, error)) func(name string) (string, error) {
	return func(name string) (string, error) {
		if stack != nil {
			return stack.Refs[name], nil
		}
		data, err := read(name)
		if err == nil && data == nil && name != "HEAD" {
			data, err = read("packed-refs")
			return parsePacked(data)[name], err
		}
		return strings.TrimSpace(string(data)), err
	}
}

func followHead(readRef func(name string) (string, error)) (Head, error) {
	const maxDepth = 5 // of symbolic refs, as in git
	var head Head
	name := "HEAD"
	for range maxDepth {
		value, err := readRef(name)
		if err != nil {
			return Head{}, err
		}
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
