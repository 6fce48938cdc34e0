package gitview

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/snapshot"
)

// This file finds the paths that git stores in a tree, and replaces them.

// storedPath is one path in one of git's files.
type storedPath struct {
	// file is where it is stored. key is the setting, or outside a config the file's name.
	file, key string
	value     string
	// base is the directory of the tree from which git follows a relative value.
	base string
}

// The keys that need more than a change of spelling.
const (
	keyPointer     = ".git"
	keyCommon      = "commondir"
	keyBackPointer = "gitdir"
	keyWorktree    = "core.worktree"
	// keyBare holds no path, but says that there is none to a working tree.
	keyBare = "core.bare"
)

const (
	pointerPrefix = "gitdir: "
	// maxStoredFile bounds the files in which paths are looked for.
	maxStoredFile = 16 << 20
)

var (
	// keysFromConfig are the settings whose paths count from the config's directory.
	keysFromConfig = []string{keyWorktree, keyBare, "include.path", "includeif.*.path", "lfs.storage"}
	// keysFromTop are those whose paths count from the top of the working tree.
	keysFromTop = []string{
		"core.hookspath", "core.excludesfile", "core.attributesfile", "commit.template", "blame.ignorerevsfile",
		"diff.orderfile", "mailmap.file", "remote.*.url", "remote.*.pushurl",
	}
)

// locator returns the path in the tree that a stored path leads to, if it leads into it.
type locator func(storedPath) (string, bool)

// gitFiles lists the parts of a tree that store paths.
type gitFiles struct {
	trees *snapshot.Store
	tree  snapshot.Entry
	// pointers are the files and symlinks called .git.
	pointers []string
	// dirs are the git directories, those of submodules and worktrees too.
	dirs []string
	// tops has the working tree of each git directory that a .git leads to.
	tops map[string]string
}

// findGitFiles starts from dotGits, which may name things that tree lacks.
func findGitFiles(trees *snapshot.Store, tree snapshot.Entry, dotGits []string, locate locator) (*gitFiles, error) {
	g := &gitFiles{trees: trees, tree: tree, tops: map[string]string{}}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(dotGits))) {
		e, err := trees.Find(tree, path)
		if err != nil {
			return nil, err
		}
		top, _ := snapshot.Split(path)
		gitDir := path
		if !e.IsDir() {
			target, err := readTarget(trees, e, pointerPrefix)
			if err != nil {
				return nil, err
			}
			if target == "" {
				continue
			}
			g.pointers = append(g.pointers, path)
			var inside bool
			if gitDir, inside = locate(storedPath{path, keyPointer, target, top}); !inside {
				continue
			}
		}
		g.tops[gitDir] = top
		if repository, ok := repositoryOf(gitDir); ok {
			gitDir = repository
		}
		if err := g.addGitDir(gitDir); err != nil {
			return nil, err
		}
	}
	return g, nil
}

// repositoryOf returns the git directory that holds gitDir, if that is a worktree's.
func repositoryOf(gitDir string) (string, bool) {
	parent, _ := snapshot.Split(gitDir)
	return strings.CutSuffix(parent, "/worktrees")
}

// addGitDir adds the git directory at path, if there is one, and those in it.
func (g *gitFiles) addGitDir(path string) error {
	head, err := g.trees.Find(g.tree, snapshot.Join(path, "HEAD"))
	if err != nil || !head.Visible() || head.IsDir() || slices.Contains(g.dirs, path) {
		return err
	}
	g.dirs = append(g.dirs, path)
	if err := g.addGitDirsIn(snapshot.Join(path, "worktrees")); err != nil {
		return err
	}
	return g.addGitDirsIn(snapshot.Join(path, "modules"))
}

// addGitDirsIn looks at any depth, since a submodule's name may have slashes.
func (g *gitFiles) addGitDirsIn(path string) error {
	dir, err := g.trees.Find(g.tree, path)
	if err != nil {
		return err
	}
	entries, err := g.trees.List(dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		child := snapshot.Join(path, e.Name)
		err := g.addGitDir(child)
		if err == nil && e.IsDir() && !slices.Contains(g.dirs, child) {
			err = g.addGitDirsIn(child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rewrite returns the files in which change replaces a path, as they are then. If
// change returns "" for the path of a .git or a commondir, that file is opaque.
func (g *gitFiles) rewrite(change func(storedPath) string) (map[string]snapshot.Entry, error) {
	files := slices.Clone(g.pointers)
	for _, dir := range g.dirs {
		for _, name := range []string{keyCommon, keyBackPointer, "config", "config.worktree", "objects/info/alternates"} {
			files = append(files, snapshot.Join(dir, name))
		}
	}
	edits := map[string]snapshot.Entry{}
	for _, path := range files {
		e, err := g.trees.Find(g.tree, path)
		if err != nil {
			return nil, err
		}
		changed, err := g.rewriteFile(path, e, change)
		if err != nil {
			return nil, err
		}
		if changed != e {
			edits[path] = changed
		}
	}
	return edits, nil
}

func (g *gitFiles) rewriteFile(path string, e snapshot.Entry, change func(storedPath) string) (snapshot.Entry, error) {
	dir, name := snapshot.Split(path)
	if e.Type == snapshot.TypeSymlink && name == keyPointer {
		e.Target = change(storedPath{path, name, e.Target, dir})
		e.Size = int64(len(e.Target))
		if e.Target == "" {
			return snapshot.Entry{Type: snapshot.TypeOpaque}, nil
		}
		return e, nil
	}
	old, err := readText(g.trees, e)
	if err != nil || old == "" {
		return e, err
	}
	var text string
	switch name {
	case "config", "config.worktree":
		text = g.rewriteConfig(path, old, change)
	case "alternates":
		text = rewriteAlternates(path, old, change)
	case keyPointer:
		text = rewritePointer(path, old, pointerPrefix, change)
	default:
		text = rewritePointer(path, old, "", change)
	}
	switch text {
	case old:
		return e, nil
	case "":
		return snapshot.Entry{Type: snapshot.TypeOpaque}, nil
	}
	// Without its ctime, the entry is never taken for the real file that it came from.
	e.Ctime, e.Link = snapshot.Time{}, 0
	return g.trees.WriteFile(e, strings.NewReader(text))
}

func rewritePointer(path, text, prefix string, change func(storedPath) string) string {
	dir, name := snapshot.Split(path)
	old := pointerIn(text, prefix)
	if old == "" {
		return text
	}
	switch value := change(storedPath{path, name, old, dir}); value {
	case old:
		return text
	case "":
		return ""
	default:
		return prefix + value + "\n"
	}
}

func rewriteAlternates(path, text string, change func(storedPath) string) string {
	objects := strings.TrimSuffix(path, "/info/alternates")
	lines := strings.Split(text, "\n")
	for i, old := range lines {
		if old == "" || old[0] == '#' {
			continue
		}
		if unquoted, err := strconv.Unquote(old); err == nil && old[0] == '"' {
			old = unquoted
		}
		if value := change(storedPath{path, "alternates", old, objects}); value != old {
			lines[i] = value
		}
	}
	return strings.Join(lines, "\n")
}

func (g *gitFiles) rewriteConfig(path, text string, change func(storedPath) string) string {
	gitDir, _ := snapshot.Split(path)
	top, hasTop := g.tops[gitDir]
	return editConfig(text, func(key, value string) string {
		p := storedPath{path, key, value, gitDir}
		if hasTop && slices.Contains(keysFromTop, key) {
			p.base = top
		} else if !slices.Contains(keysFromConfig, key) {
			return value
		}
		if strings.HasPrefix(value, "file:///") {
			p.value = value[len("file://"):]
		}
		// Git expands "~" and "%(prefix)", and a colon before any slash marks an address.
		first, _, _ := strings.Cut(p.value, "/")
		if p.value == "" || strings.HasPrefix(first, "~") || strings.HasPrefix(first, "%(") || strings.Contains(first, ":") {
			return value
		}
		if changed := change(p); changed != p.value {
			return changed
		}
		return value
	})
}

// readText returns the content of a regular file of a sane size, or else nothing.
func readText(trees *snapshot.Store, e snapshot.Entry) (string, error) {
	if e.Type != snapshot.TypeFile || e.Size > maxStoredFile {
		return "", nil
	}
	data, err := trees.ReadFile(e)
	return string(data), err
}

// readTarget returns the path that a file holds after prefix, or that a symlink leads to.
func readTarget(trees *snapshot.Store, e snapshot.Entry, prefix string) (string, error) {
	if e.Type == snapshot.TypeSymlink {
		return e.Target, nil
	}
	text, err := readText(trees, e)
	return pointerIn(text, prefix), err
}

func pointerIn(text, prefix string) string {
	target, ok := strings.CutPrefix(text, prefix)
	if !ok {
		return ""
	}
	return strings.TrimRight(target, "\r\n")
}

// spell returns how p names a path of the tree in the sandbox at home. That is a
// relative path, which holds wherever the sandbox is seen. But a worktree's way back
// to its folder stays absolute, since git before 2.48 would prune the worktree.
func (p storedPath) spell(path, home string) string {
	if p.key == keyBackPointer && filepath.IsAbs(p.value) {
		return filepath.Join(home, path)
	}
	if !filepath.IsAbs(p.value) && filepath.Join(p.base, p.value) == filepath.Clean(path) {
		return p.value
	}
	rel, _ := filepath.Rel("/"+p.base, "/"+path) // It cannot fail for two absolute paths.
	if strings.ContainsAny(rel[:1], "~%#\"") || strings.Contains(rel, ":") {
		return "./" + rel
	}
	return rel
}
