package changeset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/snapshot"
)

// beyondGit names the parts of a change that no patch can carry.
func beyondGit(c Change) (reasons []string) {
	before, after := c.Old, c.New
	if !before.SameData(after) {
		for _, e := range [...]snapshot.Entry{after, before} {
			if kind := kindBeyondGit(e, c.Status); kind != "" && !slices.Contains(reasons, kind) {
				reasons = append(reasons, kind)
			}
		}
	}
	if !after.Exists() {
		return reasons
	}
	if before.Type != after.Type {
		before = snapshot.Entry{}
	}
	if !gitCarriesPerm(before, after) {
		reasons = append(reasons, fmt.Sprintf("mode %04o", after.Perm))
	}
	if before.Xattrs != after.Xattrs {
		reasons = append(reasons, "extended attributes")
	}
	return reasons
}

func kindBeyondGit(e snapshot.Entry, status Status) string {
	switch e.Type {
	case snapshot.TypeDir:
		if status != TypeChanged || e.Content.IsZero() {
			return "empty directory"
		}
	case snapshot.TypeFIFO:
		return "FIFO"
	case snapshot.TypeSocket:
		return "socket"
	case snapshot.TypeChar, snapshot.TypeBlock:
		return "device"
	}
	return ""
}

// gitCarriesPerm reports whether a patch tells enough about after's permissions.
// before is absent or of the same type. Git knows only whether a file's owner
// may run it, and leaves the rest to the umask.
func gitCarriesPerm(before, after snapshot.Entry) bool {
	const execute, groupWrite = 0o111, 0o020
	isFile := after.Type == snapshot.TypeFile
	if before.Exists() {
		flipped := before.Perm ^ after.Perm
		return flipped == 0 || isFile && flipped&^execute == 0 && flipped&0o100 != 0
	}
	perm := after.Perm &^ groupWrite
	return perm == 0o755 || isFile && perm == 0o644 || !isFile && !after.IsDir()
}

// gitRefusesPath reports whether "git apply" turns down a path, because some
// filesystem would take it for one of git's own.
func gitRefusesPath(path string, kind snapshot.Type) bool {
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		name, _, _ = strings.Cut(name, ":")
		name = strings.TrimRight(name, ". ")
		if strings.EqualFold(name, ".git") || strings.EqualFold(name, "git~1") ||
			kind == snapshot.TypeSymlink && strings.EqualFold(name, ".gitmodules") {
			return true
		}
	}
	return false
}
