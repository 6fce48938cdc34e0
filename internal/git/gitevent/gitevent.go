// Package gitevent says in git's words what happened between two states of a git
// directory: commits made, branches moved, HEAD switched, stashes pushed.
package gitevent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitindex"
	"github.com/snapfs-go/snapfs/internal/git/gitobject"
	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Effort bounds what is read for one description.
type Effort struct {
	// commits is how many are walked before a branch is only said to have moved.
	commits int
	// indexBytes is the size of the largest index that is compared by its entries.
	indexBytes int64
}

var (
	// Thorough is for a description that stands alone.
	Thorough = Effort{commits: 20_000, indexBytes: 1 << 30}
	// Quick is for one line of a log.
	Quick = Effort{commits: 1000, indexBytes: 256 << 10}
)

// Describe lists what happened between two states of a git directory, in its
// submodules and worktrees too. It gives at least one event.
func Describe(trees *snapshot.Store, before, after snapshot.Entry, effort Effort) ([]api.GitEvent, error) {
	top := change{trees: trees, effort: effort, before: before, after: after, objects: gitobject.NewReader(trees, after, before)}
	events, err := top.describe()
	if len(events) == 0 {
		events = []api.GitEvent{{Kind: api.GitOther, Text: "no commit or branch changed"}}
	}
	return events, err
}

// change is the two states of one git directory.
type change struct {
	trees         *snapshot.Store
	effort        Effort
	before, after snapshot.Entry
	objects       *gitobject.Reader
	// old and now are nil unless all refs had to be read.
	old, now *gitstate.State
	events   []api.GitEvent
}

func (c *change) say(kind, text string) {
	c.events = append(c.events, api.GitEvent{Kind: kind, Text: text})
}

func (c *change) describe() ([]api.GitEvent, error) {
	if !c.after.IsDir() {
		c.say(api.GitRepository, "repository deleted")
		return c.events, nil
	}
	if !c.before.IsDir() {
		c.say(api.GitRepository, "new repository")
	}
	// changed says of each name that differs whether it has come (1) or gone (-1).
	changed := map[string]int{}
	err := c.trees.DiffDir(c.before, c.after, func(a, b snapshot.Entry) error {
		switch {
		case !a.Exists():
			changed[b.Name] = 1
		case !b.Exists():
			changed[b.Name] = -1
		case a.Content != b.Content:
			changed[b.Name] = 0
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	has := func(name string) bool {
		_, ok := changed[name]
		return ok
	}
	if slices.ContainsFunc([]string{"HEAD", "packed-refs", "reftable"}, has) {
		err = c.refs()
	} else {
		err = c.looseRefs()
	}
	if err != nil {
		return nil, err
	}
	c.operations(changed)
	if has("index") && len(c.events) == 0 {
		if err := c.index(); err != nil {
			return nil, err
		}
	}
	for _, name := range []string{"modules", "worktrees"} {
		if err := c.inner(name, c.before, c.after); err != nil {
			return nil, err
		}
	}
	return c.events, nil
}

func (c *change) read() (err error) {
	if c.old, err = gitstate.Read(c.trees, c.before); err != nil {
		return err
	}
	c.now, err = gitstate.Read(c.trees, c.after)
	return err
}

// operations tells of each merge or the like by the file that marks it.
func (c *change) operations(changed map[string]int) {
	for _, op := range [][2]string{
		{"MERGE_HEAD", "merge"}, {"rebase-merge", "rebase"}, {"rebase-apply", "rebase or am"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"BISECT_START", "bisect"},
	} {
		switch changed[op[0]] {
		case 1:
			c.say(api.GitOperation, op[1]+" in progress")
		case -1:
			c.say(api.GitOperation, op[1]+" ended")
		}
	}
}

// index tells a change to what is staged from a mere refresh.
func (c *change) index() error {
	index, err := c.trees.Lookup(c.after, "index")
	if err != nil {
		return err
	}
	if index.Size > c.effort.indexBytes {
		c.say(api.GitIndex, "index rewritten")
		return nil
	}
	old, oldErr := c.staged(c.before)
	now, nowErr := c.staged(c.after)
	switch {
	case oldErr != nil || nowErr != nil:
		c.say(api.GitIndex, "index rewritten")
	case slices.Equal(old, now):
		c.say(api.GitIndex, "index refreshed")
	default:
		c.say(api.GitIndex, "staged content changed")
	}
	return nil
}

func (c *change) staged(gitDir snapshot.Entry) (gitindex.Index, error) {
	read := func(name string) ([]byte, error) {
		e, err := c.trees.Lookup(gitDir, name)
		if err != nil || e.Type != snapshot.TypeFile || e.Size > Thorough.indexBytes {
			return nil, err
		}
		return c.trees.ReadFile(e)
	}
	e, err := c.trees.Lookup(gitDir, "index")
	if err != nil || e.Type != snapshot.TypeFile || e.Size > Thorough.indexBytes {
		return nil, err
	}
	return gitindex.Recent(e, read)
}

// inner describes the git directories at or below path, whose parents are given.
func (c *change) inner(path string, beforeParent, afterParent snapshot.Entry) error {
	_, name := snapshot.Split(path)
	before, errBefore := c.trees.Lookup(beforeParent, name)
	after, errAfter := c.trees.Lookup(afterParent, name)
	if err := cmp.Or(errBefore, errAfter); err != nil || !before.IsDir() && !after.IsDir() || before.Content == after.Content {
		return err
	}
	oldHead, errBefore := c.trees.Lookup(before, "HEAD")
	newHead, errAfter := c.trees.Lookup(after, "HEAD")
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return err
	}
	if oldHead.Type != snapshot.TypeFile && newHead.Type != snapshot.TypeFile {
		return c.trees.DiffDir(before, after, func(a, _ snapshot.Entry) error { return c.inner(path+"/"+a.Name, before, after) })
	}
	group, name, _ := strings.Cut(path, "/")
	label := "submodule " + phrase.Quote(name)
	nested := change{trees: c.trees, effort: c.effort, before: before, after: after, objects: gitobject.NewReader(c.trees, after, before)}
	if group == "worktrees" {
		label, nested.objects = "worktree "+phrase.Quote(name), c.objects
	}
	if !before.IsDir() || !after.IsDir() {
		what := " added"
		if before.IsDir() {
			what = " removed"
		}
		c.events = append(c.events, api.GitEvent{Kind: api.GitRepository, In: api.Text(path), Text: label + what})
		return nil
	}
	events, err := nested.describe()
	for _, e := range events {
		if e.Kind == api.GitIndex && len(c.events) > 0 {
			continue // It would crowd out what matters more.
		}
		e.In = api.Text(strings.TrimSuffix(path+"/"+string(e.In), "/"))
		e.Text = "in " + label + ", " + e.Text
		c.events = append(c.events, e)
	}
	return err
}
