package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/snapshot"
)

// withoutOwnBranch returns the source as an update is to see it. If the sandbox has
// written the branch that it is on, the source's copy holds the sandbox's own work.
// That is no news, and would look like a branch that has moved on both sides.
func (s *sandbox) withoutOwnBranch(source, base, present snapshot.Entry) (snapshot.Entry, error) {
	written, trees := s.rec.State().Branches, s.rec.Trees
	if len(written) == 0 {
		return source, nil
	}
	var states []*gitstate.State
	for _, tree := range []snapshot.Entry{base, present, source} {
		dir, lookupErr := trees.Lookup(tree, ".git")
		state, err := gitstate.Read(trees, dir)
		if err := cmp.Or(lookupErr, err); err != nil {
			return source, err
		}
		states = append(states, state)
	}
	old, head, theirs := states[0], states[1].Head, states[2]
	tip := theirs.Refs[head.Ref]
	isOwn := func(b record.Branch) bool { return "refs/heads/"+string(b.Name) == head.Ref && b.Commit == tip }
	if theirs.Head.Ref == head.Ref || tip == head.ID || !slices.ContainsFunc(written, isOwn) {
		return source, nil
	}
	refs := maps.Clone(theirs.Refs)
	if refs[head.Ref] = old.Refs[head.Ref]; refs[head.Ref] == "" {
		delete(refs, head.Ref)
	}
	texts, err := theirs.RefFiles(refs)
	if err != nil {
		return source, err
	}
	edits := map[string]snapshot.Entry{}
	for name, text := range texts {
		path := ".git/" + name
		if edits[path] = (snapshot.Entry{}); text == "" {
			continue
		}
		if edits[path], err = trees.WriteFile(snapshot.Entry{Type: snapshot.TypeFile, Perm: 0o644}, strings.NewReader(text)); err != nil {
			return source, err
		}
		// Packing a ref removes its directories.
		for dir, _ := snapshot.Split(path); dir != ".git"; dir, _ = snapshot.Split(dir) {
			e, err := trees.Find(source, dir)
			if err != nil {
				return source, err
			}
			if !e.Exists() {
				edits[dir] = snapshot.Entry{Type: snapshot.TypeDir, Perm: 0o755}
			}
		}
	}
	return trees.Edit(source, edits)
}
