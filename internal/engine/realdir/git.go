package realdir

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/git/gitview"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// This file stands between a source and a sandbox that has git directories of its
// own. Package gitview says what that means.

// sourceGit turns the imports of one locked source into views, and landings back.
type sourceGit struct {
	layout gitview.Layout
	// home is the sandbox's directory.
	home string
	// view is that of the last import.
	view *gitview.View
}

// LockSource is [Dirs.Lock] for the source of the sandbox at home. If the source's
// repository lies outside it, that is locked, imported and changed with it.
func (d *Dirs) LockSource(ctx context.Context, set record.Setup, home string) (*Locked, error) {
	l, err := d.lockWithGit(ctx, set, home)
	if err != nil {
		return nil, err
	}
	l.isSource = true
	return l, nil
}

func (d *Dirs) lockWithGit(ctx context.Context, set record.Setup, home string) (*Locked, error) {
	source := string(set.Source)
	if !set.OwnGit || source == "" {
		return d.Lock(ctx, source)
	}
	layout, err := d.LocateGit(set)
	if err != nil {
		return nil, api.Errorf(api.ErrInvalid, "the source %s has lost its repository: %w\n"+
			"If that was moved, \"git worktree repair\" mends it. \"snapfs export\" takes the sandbox's files out.", phrase.Quote(source), err)
	}
	l, err := d.lock(ctx, source, layout.Repository)
	if err != nil {
		return nil, err
	}
	l.git = &sourceGit{layout: layout, home: home}
	return l, nil
}

// LocateGit finds the repository of a source, unless its .git is excluded.
func (d *Dirs) LocateGit(set record.Setup) (gitview.Layout, error) {
	source := string(set.Source)
	if skip := d.Skip(source, set.Filter); skip != nil && skip(".git", false) {
		return gitview.Layout{Source: source, Resolve: d.host.Resolve}, nil
	}
	return gitview.Locate(source, d.host.Resolve)
}

// orUnneeded extends skip to what is not read of an outside repository.
func (l *Locked) orUnneeded(skip skipFunc, places []string) skipFunc {
	ours := skipIn(l.gitDir, record.Filter{}, places)
	return func(path string, isDir bool) bool {
		if skip != nil && skip(path, isDir) || l.git.layout.Unneeded(path) {
			return true
		}
		name, inGit := strings.CutPrefix(path, ".git/")
		return inGit && ours != nil && ours(name, isDir)
	}
}

func (g *sourceGit) see(trees *snapshot.Store, got snapshot.Imported) (snapshot.Entry, error) {
	view, err := gitview.New(trees, g.layout, got.Root, got.DotGits, g.home)
	if err != nil {
		return snapshot.Entry{}, err
	}
	g.view = view
	return view.Tree, nil
}

// toReal returns the change to the real directories that makes a change to the view.
func (g *sourceGit) toReal(from, to snapshot.Entry) (realFrom, realTo snapshot.Entry, err error) {
	if g.view == nil || from != g.view.Tree {
		return from, to, errors.New("the change was not planned from the source's last import")
	}
	realTo, err = g.view.ToReal(to)
	return g.view.Real, realTo, explainClash(err)
}

// CheckLanding fails if Land would refuse to change the last import into tree,
// because of another checkout. In place, where l is nil, there is no landing.
func (l *Locked) CheckLanding(tree snapshot.Entry) error {
	if l == nil || l.git == nil {
		return nil
	}
	return explainClash(l.git.view.Check(tree))
}

func explainClash(err error) error {
	clash, ok := errors.AsType[*gitview.Clash](err)
	if !ok {
		return err
	}
	conflict := api.Errorf(api.ErrConflict, "%w\nNothing was changed. %s", clash, clash.WayOut)
	conflict.Conflicts = []api.Conflict{{Path: api.Text(clash.GitDir), Reason: clash.Error()}}
	return conflict
}

// CutPointers lists the files that the last import left out, because they lead to
// a repository of which the sandbox has no copy.
func (l *Locked) CutPointers() []string {
	if l.git == nil {
		return nil
	}
	return l.git.view.Cut
}

// ViewDiffers reports whether the last import gave anything but the directory as it is.
func (l *Locked) ViewDiffers() bool {
	return l.gitDir != "" || l.git != nil && l.git.view.Tree != l.git.view.Real
}

// Isolate turns trees that are plain imports of a source into views for the sandbox
// at home. They never held an outside repository, so they get it as it is now.
func (d *Dirs) Isolate(ctx context.Context, set record.Setup, home string, trees ...*snapshot.Entry) error {
	l, err := d.LockSource(ctx, set, home)
	if err != nil {
		return err
	}
	defer l.Unlock()
	graft := map[string]snapshot.Entry{}
	if l.gitDir != "" {
		got, err := l.importReal(ctx, set.Filter)
		if err != nil {
			return err
		}
		if graft[".git"], err = d.trees.Lookup(got.Root, ".git"); err != nil {
			return err
		}
	}
	for _, tree := range trees {
		var got snapshot.Imported
		if got.Root, err = d.trees.Edit(*tree, graft); err != nil {
			return err
		}
		if got.DotGits, err = gitview.ChangedDotGits(d.trees, record.EmptyTree, got.Root); err != nil {
			return err
		}
		if *tree, err = l.git.see(d.trees, got); err != nil {
			return err
		}
	}
	return nil
}

// DotGits lists paths among which are all those of tree that are called .git. It
// reads only where tree differs from the last import of the source.
func (d *Dirs) DotGits(set record.Setup, tree snapshot.Entry) ([]string, error) {
	last := d.loadCache(graftedCacheRef(string(set.Source), set.Filter))
	if !last.Root.Exists() {
		last = d.loadCache(CacheRef(string(set.Source), set.Filter))
	}
	changed, err := gitview.ChangedDotGits(d.trees, last.Root, tree)
	return slices.Concat([]string{".git"}, rawtext.Strings(last.DotGits), changed), err
}
