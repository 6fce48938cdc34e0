package gitevent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
	remotePrefix = "refs/remotes/"
)

// looseRefs is refs where neither HEAD nor the packed refs have changed.
func (c *change) looseRefs() error {
	moves, all, err := c.looseMoves()
	if err != nil {
		return err
	}
	if !all {
		return c.refs()
	}
	for _, ref := range slices.Sorted(maps.Keys(moves)) {
		c.branch(ref, moves[ref][0], moves[ref][1])
	}
	return nil
}

// refs tells of branches, HEAD, stashes, tags and other refs, in that order.
func (c *change) refs() error {
	if err := c.read(); err != nil {
		return err
	}
	names := slices.Compact(slices.Sorted(slices.Values(c.old.DifferingRefs(c.now))))
	var tags []string
	var remotes, others int
	for _, name := range names {
		switch {
		case strings.HasPrefix(name, branchPrefix):
			c.branch(name, c.old.Refs[name], c.now.Refs[name])
		case strings.HasPrefix(name, tagPrefix):
			tags = append(tags, name)
		case strings.HasPrefix(name, remotePrefix):
			remotes++
		case name != gitstate.StashRef:
			others++
		}
	}
	c.head()
	if err := c.stashes(); err != nil {
		return err
	}
	for _, name := range tags {
		c.tag(name)
	}
	if remotes > 0 {
		c.say(api.GitRefs, phrase.Count(remotes, "remote-tracking ref")+" changed")
	}
	if others > 0 {
		c.say(api.GitRefs, phrase.Count(others, "other ref")+" changed")
	}
	return nil
}

func (c *change) branch(ref, from, to string) {
	name := strings.TrimPrefix(ref, branchPrefix)
	e := api.GitEvent{Kind: api.GitBranch, Name: api.Text(name), From: api.Text(from), To: api.Text(to)}
	name = phrase.Quote(name)
	switch {
	case to == "":
		e.Text = fmt.Sprintf("branch %s deleted (was %s)", name, short(from))
	case from != "":
		c.moved(&e, name, from, to)
	default:
		// If they cannot be counted, the branch is still said to be made.
		commits, _ := c.objects.Only(to, Tips(c.old, branchPrefix, remotePrefix), c.effort.commits)
		e.Added = len(commits)
		e.Text = fmt.Sprintf("branch %s made at %s", name, short(to))
		if e.Added > 0 {
			e.Text = phrase.Count(e.Added, "commit") + " on " + name
		}
		// If HEAD is on it, HEAD's event says that it is new.
		if e.Added > 0 && c.now.Head.Ref != ref {
			e.Text += " (new branch)"
		}
	}
	c.events = append(c.events, e)
}

// moved words the move of a branch, or of a detached HEAD, from one commit to another.
func (c *change) moved(e *api.GitEvent, name, from, to string) {
	added, addedErr := c.objects.Only(to, []string{from}, c.effort.commits)
	dropped, droppedErr := c.objects.Only(from, []string{to}, c.effort.commits)
	if cmp.Or(addedErr, droppedErr) != nil {
		e.Text = fmt.Sprintf("%s moves from %s to %s", name, short(from), short(to))
		return
	}
	e.Added, e.Dropped = len(added), len(dropped)
	switch {
	case e.Dropped == 0:
		e.Text = fmt.Sprintf("%s on %s", phrase.Count(e.Added, "commit"), name)
	case e.Added == 0:
		e.Text = fmt.Sprintf("%s dropped from %s (was %s)", phrase.Count(e.Dropped, "commit"), name, short(from))
	default:
		e.Text = fmt.Sprintf("%s on %s in place of %d (was %s)", phrase.Count(e.Added, "commit"), name, e.Dropped, short(from))
	}
}

func (c *change) head() {
	old, now := c.old.Head, c.now.Head
	if old == (gitstate.Head{}) || old == now || old.Ref == now.Ref && now.Ref != "" {
		return
	}
	value := func(h gitstate.Head) api.Text { return api.Text(cmp.Or(strings.TrimPrefix(h.Ref, branchPrefix), h.ID)) }
	e := api.GitEvent{Kind: api.GitHead, From: value(old), To: value(now)}
	switch {
	case now == (gitstate.Head{}):
		e.Text = "HEAD is gone"
	case old.Ref == "" && now.Ref == "":
		c.moved(&e, "the detached HEAD", old.ID, now.ID)
	case c.old.Refs[now.Ref] == "" && c.now.Refs[now.Ref] != "":
		e.Text = fmt.Sprintf("HEAD moves from %s to the new branch %s", label(old), label(now))
	default:
		e.Text = fmt.Sprintf("HEAD moves from %s to %s", label(old), label(now))
	}
	if old.Ref != "" && now.Ref == "" {
		// Commits on no branch have no other event to count them.
		commits, _ := c.objects.Only(now.ID, slices.Concat(Tips(c.old, branchPrefix, remotePrefix), branchTips(c.now)), c.effort.commits)
		if e.Added = len(commits); e.Added > 0 {
			e.Text = phrase.Count(e.Added, "commit") + " on no branch; " + e.Text
		}
	}
	c.events = append(c.events, e)
}

func (c *change) tag(ref string) {
	name, from, to := strings.TrimPrefix(ref, tagPrefix), c.old.Refs[ref], c.now.Refs[ref]
	what := "made"
	if to == "" {
		what = "deleted (was " + short(from) + ")"
	} else if from != "" {
		what = "moved (was " + short(from) + ")"
	}
	c.events = append(c.events, api.GitEvent{
		Kind: api.GitTag, Name: api.Text(name), From: api.Text(from), To: api.Text(to), Text: "tag " + phrase.Quote(name) + " " + what,
	})
}

func (c *change) stashes() error {
	old, oldErr := c.old.Stashes()
	now, nowErr := c.now.Stashes()
	if err := cmp.Or(oldErr, nowErr); err != nil {
		return err
	}
	lacking := func(ids, in []string) int {
		return len(slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(in, id) }))
	}
	count := func(n int) string {
		if n == 1 {
			return "1 stash"
		}
		return fmt.Sprint(n, " stashes")
	}
	if n := lacking(now, old); n > 0 {
		c.events = append(c.events, api.GitEvent{Kind: api.GitStash, Added: n, Text: count(n) + " pushed"})
	}
	if n := lacking(old, now); n > 0 {
		c.events = append(c.events, api.GitEvent{Kind: api.GitStash, Dropped: n, Text: count(n) + " dropped"})
	}
	return nil
}

// Tips lists the commits of HEAD and of the refs whose names have one of the prefixes.
func Tips(s *gitstate.State, prefixes ...string) []string {
	tips := []string{s.Head.ID}
	for name, id := range s.Refs {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			tips = append(tips, id)
		}
	}
	slices.Sort(tips)
	return slices.Compact(tips)
}

func branchTips(s *gitstate.State) []string {
	return Tips(&gitstate.State{Refs: s.Refs}, branchPrefix)
}

func label(h gitstate.Head) string {
	if h.Ref == "" {
		return short(h.ID) + " (detached)"
	}
	return phrase.Quote(strings.TrimPrefix(h.Ref, branchPrefix))
}

// short abbreviates what a ref holds, which in a damaged one can be anything.
func short(id string) string { return phrase.Quote(id[:min(len(id), 7)]) }
