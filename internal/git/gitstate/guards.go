package gitstate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitpath"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Guards says how to keep git away while a real directory is changed. All paths
// are relative to that directory.
type Guards struct {
	// Repos are the git directories in which no "git gc" may run, and whose
	// objects the change relies on.
	Repos []string
	// Locked are the files to lock, in order, by creating NAME.lock: the files that
	// change, and those that they depend on.
	Locked []string
	// Branches are the files of the checked-out branches. The change relies on
	// them too, and the lock on HEAD keeps them still.
	Branches []string
}

// GuardsFor returns the guards for the change from one tree to another. A
// repository that the change adds needs none. With times, a file also changes if
// only its modification time does.
func GuardsFor(trees *snapshot.Store, from, to snapshot.Entry, times bool) (Guards, error) {
	g := guardFinder{trees: trees, times: times}
	if err := g.dir("", from, to, nil); err != nil {
		return Guards{}, err
	}
	for _, list := range []*[]string{&g.Repos, &g.Locked, &g.Branches} {
		slices.SortFunc(*list, func(a, b string) int {
			return cmp.Or(cmp.Compare(lockOrder(a), lockOrder(b)), strings.Compare(a, b))
		})
		*list = slices.Compact(*list)
	}
	return g.Guards, nil
}

// lockOrder follows git, which locks the index, then refs, then packed-refs.
func lockOrder(path string) int {
	switch _, name := snapshot.Split(path); name {
	case "index":
		return 0
	case "packed-refs":
		return 2
	}
	return 1
}

type guardFinder struct {
	Guards
	trees *snapshot.Store
	times bool
}

// repo is a git directory that a change goes through.
type repo struct {
	path string
	// common holds the objects and branches. Only for a worktree is it not path.
	common string
	// branch is the full name of the one that is checked out, if any.
	branch string
	// tables says that its refs are in the reftable format.
	tables bool
}

// dir looks at a directory that lies in r, or if that is nil in no git directory.
func (g *guardFinder) dir(path string, from, to snapshot.Entry, r *repo) error {
	r, err := g.repoAt(path, from, r)
	if err != nil {
		return err
	}
	return g.trees.DiffDir(from, to, func(a, b snapshot.Entry) error {
		child := snapshot.Join(path, a.Name)
		if a.Type == snapshot.TypeOpaque || b.Type == snapshot.TypeOpaque {
			return nil
		}
		onlyDirs := a.IsDir() && (b.IsDir() || !b.Exists())
		if r != nil && !onlyDirs && !gitpath.IsLock(child) && (!a.Same(b) || g.times && a.Mtime != b.Mtime) {
			g.changed(r, child[len(r.path)+1:])
		}
		if a.IsDir() && a.Content != b.Content {
			return g.dir(child, a, b, r)
		}
		return nil
	})
}

// repoAt returns the git directory that dir is, or else outer.
func (g *guardFinder) repoAt(path string, dir snapshot.Entry, outer *repo) (*repo, error) {
	if !gitpath.MayBeGitDir(path) {
		return outer, nil
	}
	r := &repo{path: path, common: path}
	if outer != nil {
		parent, _ := snapshot.Split(path)
		if parent == outer.path+"/worktrees" {
			r.common = outer.common
		} else if !snapshot.Within(parent, outer.path+"/modules") {
			return outer, nil
		}
	}
	head, err := HeadIn(g.trees, dir)
	if err != nil || outer != nil && head == (Head{}) {
		return outer, err
	}
	r.branch = head.Ref
	r.tables, err = UsesTables(g.trees, dir)
	return r, err
}

// changed adds the guards for one file of r, or for a new directory.
func (g *guardFinder) changed(r *repo, name string) {
	// Git appends to a reflog under the lock of its ref.
	name = strings.TrimPrefix(name, "logs/")
	top, _, _ := strings.Cut(name, "/")
	switch {
	case name == "config", name == "config.worktree", name == "shallow", name == "info/sparse-checkout", name == "objects/info/alternates":
		g.lock(r.path, name)
	case top == "objects":
		g.Repos = append(g.Repos, r.common)
	case top == "reftable":
		g.lock(r.path, "reftable/tables.list")
		g.checkout(r)
	case name == "packed-refs", InCheckout(top):
		if strings.HasSuffix(name, "HEAD") {
			g.lock(r.path, name)
		}
		g.checkout(r)
	case top == "refs":
		g.lock(r.path, name)
		g.refs(r)
		if snapshot.Within(r.branch, name) {
			g.checkout(r)
		}
	}
}

// checkout guards HEAD, its branch and the index, which make sense only together.
func (g *guardFinder) checkout(r *repo) {
	g.lock(r.path, "index")
	g.refs(r)
	if r.branch != "" {
		g.Branches = append(g.Branches, r.common+"/"+r.branch)
	}
}

// refs guards what any ref depends on: "git pack-refs" may move it to
// packed-refs, and "git switch" may check it out.
func (g *guardFinder) refs(r *repo) {
	g.Repos = append(g.Repos, r.common)
	g.lock(r.path, "HEAD")
	g.lock(r.common, "packed-refs")
	if r.tables {
		g.lock(r.path, "reftable/tables.list")
		g.lock(r.common, "reftable/tables.list")
	}
}

func (g *guardFinder) lock(dir, name string) { g.Locked = append(g.Locked, dir+"/"+name) }

// WithoutLocks returns tree without git's lock files. It looks only where tree
// differs from clean, a tree that has none.
func WithoutLocks(trees *snapshot.Store, tree, clean snapshot.Entry) (snapshot.Entry, error) {
	locks := map[string]snapshot.Entry{}
	var find func(path string, clean, dir snapshot.Entry) error
	find = func(path string, clean, dir snapshot.Entry) error {
		return trees.DiffDir(clean, dir, func(a, b snapshot.Entry) error {
			child := snapshot.Join(path, b.Name)
			// A directory that holds no others is worth reading only if it is git's.
			if b.IsDir() && (b.Subdirs > 0 || strings.Contains(child, ".git")) {
				return find(child, a, b)
			}
			if b.Exists() && !b.IsDir() && gitpath.IsLock(child) {
				locks[child] = snapshot.Entry{}
			}
			return nil
		})
	}
	if err := find("", clean, tree); err != nil || len(locks) == 0 {
		return tree, err
	}
	return trees.Edit(tree, locks)
}
