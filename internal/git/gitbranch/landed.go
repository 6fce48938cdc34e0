package gitbranch

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/git/gitobject"
	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Branches is the branches of a source, as it was imported.
type Branches struct {
	trees   *snapshot.Store
	state   *gitstate.State
	objects *gitobject.Reader
	tips    []string
}

// BranchesOf reads the branches of the repository at the root of source.
func BranchesOf(trees *snapshot.Store, source snapshot.Entry) (*Branches, error) {
	gitDir, state, err := gitOf(trees, source)
	if err != nil {
		return nil, err
	}
	b := &Branches{trees: trees, state: state, objects: gitobject.NewReader(trees, gitDir)}
	for name, id := range state.Refs {
		if strings.HasPrefix(name, branchPrefix) {
			b.tips = append(b.tips, id)
		}
	}
	return b, nil
}

func gitOf(trees *snapshot.Store, tree snapshot.Entry) (snapshot.Entry, *gitstate.State, error) {
	gitDir, err := trees.Lookup(tree, ".git")
	if err != nil {
		return gitDir, nil, err
	}
	state, err := gitstate.Read(trees, gitDir)
	return gitDir, state, err
}

// Hold reports whether any of the branches holds a commit. In doubt, none does.
func (b *Branches) Hold(id string) bool {
	const limit = 100_000
	beyond, err := b.objects.Only(id, b.tips, limit)
	return err == nil && len(beyond) == 0
}

// HoldGitWork reports whether the branches hold all the work in the git directory
// of the tree present, given that they hold the checkout of the tree landed. They
// hold commits, and never stashes, settings or hooks.
func (b *Branches) HoldGitWork(ctx context.Context, base, landed, present snapshot.Entry) (bool, error) {
	baseDir, old, baseErr := gitOf(b.trees, base)
	_, then, landedErr := gitOf(b.trees, landed)
	presentDir, now, presentErr := gitOf(b.trees, present)
	if err := cmp.Or(baseErr, landedErr, presentErr); err != nil || !baseDir.IsDir() || !presentDir.IsDir() {
		return false, err
	}
	if same, err := now.SameCheckout(then); err != nil || !same {
		return false, err
	}
	for _, name := range old.DifferingRefs(now) {
		id := now.Refs[name]
		fetched := strings.HasPrefix(name, "refs/remotes/") || strings.HasPrefix(name, "refs/prefetch/")
		if !fetched && id != b.state.Refs[name] && (!strings.HasPrefix(name, branchPrefix) || !b.Hold(id)) {
			return false, nil
		}
	}
	// With the base's refs and checkout, only other work is left to be found.
	edits := map[string]snapshot.Entry{".git": presentDir}
	for _, name := range []string{"HEAD", "index", "refs", "packed-refs", "reftable"} {
		e, err := b.trees.Lookup(baseDir, name)
		if err != nil {
			return false, err
		}
		edits[".git/"+name] = e
	}
	rest, err := b.trees.Edit(base, edits)
	if err != nil {
		return false, err
	}
	paths, err := changeset.Uncommitted(ctx, b.trees, base, rest)
	return err == nil && !slices.Contains(paths, ".git"), err
}
