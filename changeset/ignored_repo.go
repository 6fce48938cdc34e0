package changeset

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitindex"
	"github.com/snapfs-go/snapfs/snapshot"
)

// ignoreRepo is a git repository in a tree. Without a gitDir it tracks nothing:
// there is no repository, or its git directory lies outside the tree.
type ignoreRepo struct {
	workDir, gitDir string
	commonDir       string // differs from gitDir for a linked worktree

	loaded     bool
	index      gitindex.Index
	unreadable bool
}

// repoAt returns the repository whose working tree starts at dir, or nil.
func (ig *ignorer) repoAt(dir string, e snapshot.Entry) (*ignoreRepo, error) {
	dotGit, err := ig.lookup(dir, e, ".git")
	if err != nil || !dotGit.Exists() {
		return nil, err
	}
	repo := &ignoreRepo{workDir: dir, gitDir: snapshot.Join(dir, ".git")}
	repo.commonDir = repo.gitDir
	if dotGit.IsDir() {
		return repo, nil
	}
	if repo.gitDir, err = ig.follow(dir, ".git", "gitdir: "); err != nil || repo.gitDir == "" {
		return repo, err
	}
	common, err := ig.follow(repo.gitDir, "commondir", "")
	repo.commonDir = cmp.Or(common, repo.gitDir)
	return repo, err
}

// follow reads a file that names a directory after prefix. It returns "" unless
// that directory is in the tree.
func (ig *ignorer) follow(dir, name, prefix string) (string, error) {
	data, err := ig.read(snapshot.Join(dir, name), snapshot.MaxTarget)
	target, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), prefix)
	if err != nil || !ok || target == "" {
		return "", err
	}
	if target, ok = ig.reach(dir, target); !ok {
		return "", nil
	}
	if e, err := ig.find(target); err != nil || !e.IsDir() {
		return "", err
	}
	return target, nil
}

// tracked reports whether repo tracks anything at or below a path of the tree.
// An index that a tool has damaged must neither stop a diff nor hide a file, so
// with one everything counts as tracked.
func (ig *ignorer) tracked(repo *ignoreRepo, file string) (bool, error) {
	if !repo.loaded && repo.gitDir != "" {
		var err error
		repo.index, err = ig.readIndex(repo.gitDir)
		if repo.unreadable = errors.Is(err, gitindex.ErrUnreadable); err != nil && !repo.unreadable {
			return false, fmt.Errorf("read the index in %q: %w", repo.gitDir, err)
		}
		repo.loaded = true
	}
	return repo.unreadable || repo.index.Tracks(ignoreRelative(file, repo.workDir)), nil
}

func (ig *ignorer) readIndex(gitDir string) (gitindex.Index, error) {
	const maxIndex = 1 << 30
	read := func(name string) ([]byte, error) { return ig.read(snapshot.Join(gitDir, name), maxIndex) }
	e, err := ig.find(snapshot.Join(gitDir, "index"))
	if err != nil || !e.Exists() {
		return nil, err
	}
	return gitindex.Recent(e, read)
}
