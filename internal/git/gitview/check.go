package gitview

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Clash is the error for a change that would disturb another checkout.
type Clash struct {
	// GitDir is the repository's path in the view.
	GitDir string
	// Problem completes "it would ...". WayOut is a sentence.
	Problem, WayOut string
}

func (c *Clash) Error() string { return "it would " + c.Problem }

// Check returns a [Clash] if changing the view to tree would disturb another checkout.
func (v *View) Check(tree snapshot.Entry) error {
	if v.layout.Repository != "" {
		if err := v.checkRepository(tree); err != nil {
			return err
		}
	}
	for _, c := range v.checkouts {
		if err := v.checkCheckout(tree, c); err != nil {
			return err
		}
	}
	return nil
}

// checkRepository looks at what becomes of a repository that lies outside the source.
func (v *View) checkRepository(tree snapshot.Entry) error {
	before, errBefore := v.trees.Lookup(v.Real, ".git")
	after, errAfter := v.trees.Lookup(tree, ".git")
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return err
	}
	where := phrase.Quote(v.layout.Repository)
	if !after.IsDir() {
		return &Clash{".git", "delete the repository " + where + ", which lies outside the source", `Bring it back with "snapfs restore base .git".`}
	}
	old, errOld := readSettings(v.trees, before, "config")
	now, errNow := readSettings(v.trees, after, "config")
	if err := cmp.Or(errOld, errNow); err != nil || v.layout.Worktree == "" {
		return err
	}
	if old["extensions.refstorage"] != now["extensions.refstorage"] {
		return &Clash{".git", "change the format of the refs in " + where + ", which other worktrees share", "Change it back in the sandbox."}
	}
	// With this extension, the main checkout's own settings would hold for every
	// worktree. Git moves them away as it turns it on, but the sandbox never had them.
	const perWorktree = "extensions.worktreeconfig"
	if isTrue(now[perWorktree]) && !isTrue(old[perWorktree]) && (isTrue(old[keyBare]) || old[keyWorktree] != "") {
		return &Clash{
			".git", "turn on extensions.worktreeConfig in " + where + ", which only git can do safely there",
			`Run "git sparse-checkout disable" in the source, which turns it on, and commit again.`,
		}
	}
	return nil
}

func (v *View) checkCheckout(tree snapshot.Entry, c checkout) error {
	before, errBefore := findAll(v.trees, v.Tree, c.repository, c.gitDir)
	after, errAfter := findAll(v.trees, tree, c.repository, c.gitDir)
	if err := cmp.Or(errBefore, errAfter); err != nil || before[0].Content == after[0].Content {
		return err
	}
	if c.hidden() && c.gitDir != "" && after[1].Exists() {
		return &Clash{
			c.repository, "replace the state of another worktree that is called " + phrase.Quote(filepath.Base(c.gitDir)),
			"In the sandbox, remove that worktree and add it again under another name.",
		}
	}
	// The sandbox has worked in its own copy of this worktree, which lands too.
	if !c.hidden() && before[1].Content != after[1].Content {
		return nil
	}
	old, errOld := gitstate.Read(v.trees, before[0])
	now, errNow := gitstate.Read(v.trees, after[0])
	if err := cmp.Or(errOld, errNow); err != nil {
		return err
	}
	i := slices.IndexFunc(c.branches, func(branch string) bool {
		return now.Refs[branch] != old.Refs[branch] || now.Head.Ref == branch && old.Head.Ref != branch
	})
	if i < 0 {
		return nil
	}
	branch, verb := c.branches[i], "move"
	switch now.Refs[branch] {
	case old.Refs[branch]:
		verb = "check out"
	case "":
		verb = "delete"
	}
	return &Clash{
		c.repository,
		fmt.Sprintf("%s the branch %s, which is checked out in %s", verb, phrase.Quote(strings.TrimPrefix(branch, "refs/heads/")), phrase.Quote(c.folder)),
		"Switch that worktree to another branch, or in the sandbox put the branch back and work on another.",
	}
}
