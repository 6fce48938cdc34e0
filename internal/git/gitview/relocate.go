package gitview

import (
	"path/filepath"

	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Relocate returns a sandbox's tree with its stored paths as a view would have them
// at home. Git writes absolute paths, which begin with wherever it saw the sandbox:
// one of seenAt, the innermost first. DotGits are the paths called .git to start from.
func Relocate(trees *snapshot.Store, tree snapshot.Entry, dotGits []string, home string, seenAt ...string) (snapshot.Entry, error) {
	locate := inSandbox(seenAt...)
	files, err := findGitFiles(trees, tree, dotGits, locate)
	if err != nil {
		return tree, err
	}
	edits, err := files.rewrite(func(p storedPath) string {
		if path, ok := locate(p); ok {
			return p.spell(path, home)
		}
		return p.value
	})
	if err != nil || len(edits) == 0 {
		return tree, err
	}
	return trees.Edit(tree, edits)
}

// inSandbox follows the paths of a sandbox that git has seen at those directories.
func inSandbox(seenAt ...string) locator {
	return func(p storedPath) (string, bool) {
		if !filepath.IsAbs(p.value) {
			path := filepath.Join(p.base, p.value)
			if path == "." {
				return "", true
			}
			return path, filepath.IsLocal(path)
		}
		for _, dir := range seenAt {
			if path, ok := abspath.Below(dir, filepath.Clean(p.value)); ok {
				return path, true
			}
		}
		return "", false
	}
}

// ChangedDotGits lists the paths called .git at or below which tree differs from old.
func ChangedDotGits(trees *snapshot.Store, old, tree snapshot.Entry) (paths []string, _ error) {
	var visit func(dir string, old, now snapshot.Entry) error
	visit = func(dir string, old, now snapshot.Entry) error {
		return trees.DiffDir(old, now, func(a, b snapshot.Entry) error {
			if b.Name == ".git" && b.Visible() {
				paths = append(paths, snapshot.Join(dir, b.Name))
			}
			// A repository may lie below a .git, too.
			if b.IsDir() {
				return visit(snapshot.Join(dir, b.Name), a, b)
			}
			return nil
		})
	}
	err := visit("", old, tree)
	return paths, err
}
