// Package gitpath tells from a path alone what it is to git. Paths are
// slash-separated, and relative to the root of a tree.
package gitpath

import "strings"

// Split divides a path below a .git directory into that directory and the rest.
// For any other path both are empty.
func Split(path string) (gitDir, rest string) {
	if rest, ok := strings.CutPrefix(path, ".git/"); ok {
		return ".git", rest
	}
	if above, rest, ok := strings.Cut(path, "/.git/"); ok {
		return above + "/.git", rest
	}
	return "", ""
}

// MayBeGitDir reports whether path is a .git, or lies where one keeps the git
// directories of its submodules and worktrees. Those have a HEAD file.
func MayBeGitDir(path string) bool {
	_, rest := Split(path)
	if rest == "" {
		return path == ".git" || strings.HasSuffix(path, "/.git")
	}
	return strings.HasPrefix(rest, "modules/") || strings.HasPrefix(rest, "worktrees/")
}

// IsLock reports whether a file at path is one of git's locks. A lock belongs to
// the process that made it, so a copy of one would never be removed.
func IsLock(path string) bool {
	if !strings.HasSuffix(path, ".lock") && !strings.HasSuffix(path, "/gc.pid") {
		return false
	}
	_, rest := Split(path)
	top, _, nested := strings.Cut(rest, "/")
	if !nested {
		return rest != ""
	}
	if !strings.HasSuffix(path, ".lock") {
		// A branch may be called gc.pid.
		return top == "modules" && !strings.Contains(rest, "/refs/")
	}
	switch top {
	case "refs", "logs", "reftable", "objects", "info", "modules", "worktrees":
		return true
	}
	return false
}
