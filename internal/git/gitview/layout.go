package gitview

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Layout says where a source and its repository lie on disk.
type Layout struct {
	Source string
	// Repository is the git directory with the objects and branches, if it lies
	// outside Source. A real tree then holds it in the place of the .git file.
	Repository string
	// Worktree is the source's name in Repository/worktrees, if it is a linked worktree.
	Worktree string
	// Resolve follows the symlinks of an absolute path.
	Resolve func(path string) (string, error)
}

// Locate finds the repository of the real directory source.
func Locate(source string, resolve func(string) (string, error)) (Layout, error) {
	l := Layout{Source: source, Resolve: resolve}
	target := readPointer(filepath.Join(source, ".git"), pointerPrefix)
	if target == "" {
		return l, nil
	}
	gitDir, err := resolve(absolute(source, target))
	if err == nil && !abspath.Within(gitDir, source) {
		err = l.follow(gitDir)
	}
	if err != nil {
		return l, fmt.Errorf("its .git points to %s: %w", phrase.Quote(target), err)
	}
	return l, nil
}

// follow completes l from the source's own git directory.
func (l *Layout) follow(gitDir string) (err error) {
	l.Repository = gitDir
	if common := readPointer(filepath.Join(gitDir, "commondir"), ""); common != "" {
		if l.Repository, err = l.Resolve(absolute(gitDir, common)); err != nil {
			return err
		}
		if filepath.Dir(gitDir) != filepath.Join(l.Repository, "worktrees") {
			return errors.New("that is not where git keeps a worktree's state")
		}
		l.Worktree = filepath.Base(gitDir)
	}
	for _, part := range []string{filepath.Join(gitDir, "HEAD"), filepath.Join(l.Repository, "objects")} {
		if _, err := os.Lstat(part); errors.Is(err, fs.ErrNotExist) {
			return errors.New("there is no git directory there")
		} else if err != nil {
			return err
		}
	}
	if rel, inside := abspath.Below(l.Repository, l.Source); inside {
		if top, _, _ := strings.Cut(rel, "/"); !l.Unneeded(".git/" + top) {
			return errors.New("the source is a part of that git directory")
		}
	}
	return nil
}

// readPointer returns the path that a real file holds after prefix, or that a
// symlink leads to. What cannot be read leads nowhere, for git too.
func readPointer(file, prefix string) string {
	const longest = 8 << 10
	info, err := os.Lstat(file)
	if err != nil {
		return ""
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, _ := os.Readlink(file)
		return target
	}
	if !info.Mode().IsRegular() || info.Size() > longest {
		return ""
	}
	data, _ := os.ReadFile(file)
	return pointerIn(string(data), prefix)
}

// Unneeded reports whether an import can leave out a path of the real tree, because
// it is private to the main checkout and does not tell which branch that is on.
func (l Layout) Unneeded(path string) bool {
	name, ok := strings.CutPrefix(path, ".git/")
	if l.Worktree == "" || !ok || strings.Contains(name, "/") {
		return false
	}
	needed := []string{"HEAD", "config.worktree", "rebase-merge", "rebase-apply", "BISECT_START"}
	return !isShared(name) && !slices.Contains(needed, name)
}

// ownDir is the path in the real tree of a linked worktree's private files.
func (l Layout) ownDir() string { return ".git/worktrees/" + l.Worktree }

// inRealTree turns a path of the view into that of the same file in the real tree.
func (l Layout) inRealTree(path string) string {
	if name, ok := strings.CutPrefix(path, ".git/"); ok && l.Worktree != "" && !isShared(name) {
		return l.ownDir() + "/" + name
	}
	return path
}

// OnDisk returns where a path of the real tree lies.
func (l Layout) OnDisk(path string) string {
	if l.Repository != "" && snapshot.Within(path, ".git") {
		return filepath.Join(l.Repository, path[len(".git"):])
	}
	return filepath.Join(l.Source, path)
}

// inView returns the path that the view has for an absolute one, if it has any.
func (l Layout) inView(onDisk string) (string, bool) {
	if path, ok := l.inViewAsSpelled(onDisk); ok {
		return path, true
	}
	resolved, err := l.Resolve(onDisk)
	if err != nil {
		return "", false
	}
	return l.inViewAsSpelled(resolved)
}

func (l Layout) inViewAsSpelled(onDisk string) (string, bool) {
	if path, ok := abspath.Below(l.Source, onDisk); ok {
		return path, true
	}
	name, ok := abspath.Below(l.Repository, onDisk)
	path := filepath.Join(".git", name)
	switch {
	case !ok:
		return "", false
	case l.Worktree == "" || name == "":
		return path, true
	case snapshot.Within(path, l.ownDir()):
		return ".git" + path[len(l.ownDir()):], true
	}
	return path, isShared(name)
}

// absolute returns path, which counts from base if it is relative, as a clean one.
func absolute(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}
