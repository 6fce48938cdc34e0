package changeset

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/changeset/internal/textdiff"
	"github.com/snapfs-go/snapfs/snapshot"
)

// StaleHunksError lists ids that no hunk of a difference has.
type StaleHunksError struct{ IDs []string }

func (e *StaleHunksError) Error() string { return "there is no hunk " + strings.Join(e.IDs, ", ") }

// PartOfSwapError reports that some but not all hunks were chosen at a path where
// a directory and a file trade places.
type PartOfSwapError struct{ Path string }

func (e *PartOfSwapError) Error() string {
	return notePath(e.Path) + " is a directory on one side only, so its hunks and those below it go together"
}

// Picked is a tree in which some hunks were made or reversed.
type Picked struct {
	Tree snapshot.Entry
	// Paths lists what those hunks are about, with both names of a renamed file.
	Paths []string
}

// WithHunks returns base with some hunks of the change from base to sandbox made
// in it. Like [Merger.TakePaths], it gives a tree to merge, not one to write.
func (m Merger) WithHunks(ctx context.Context, base, sandbox snapshot.Entry, ids []string) (Picked, error) {
	chosen, err := m.chooseHunks(ctx, base, sandbox, ids)
	if err != nil {
		return Picked{}, err
	}
	return m.makeHunks(ctx, base, sandbox, chosen)
}

// WithoutHunks returns sandbox with some hunks of the change from base to sandbox
// reversed. What is written gets a fresh inode number and the present time.
func (m Merger) WithoutHunks(ctx context.Context, base, sandbox snapshot.Entry, ids []string) (Picked, error) {
	chosen, err := m.chooseHunks(ctx, base, sandbox, ids)
	if err != nil {
		return Picked{}, err
	}
	for i := range chosen {
		chosen[i].reverse()
	}
	picked, err := m.makeHunks(ctx, sandbox, base, chosen)
	if err != nil {
		return Picked{}, err
	}
	picked.Tree, err = m.replace(ctx, sandbox, picked.Tree)
	return picked, err
}

// chosenHunks is what was chosen of one change.
type chosenHunks struct {
	// from and to are the paths in the old and the new tree.
	from, to string
	old, new snapshot.Entry

	rename, mode, file bool
	edits              []textdiff.Edit
	oldLines, newLines []string
}

func (c *chosenHunks) reverse() {
	c.from, c.to = c.to, c.from
	c.old, c.new = c.new, c.old
	c.oldLines, c.newLines = c.newLines, c.oldLines
	for i, e := range c.edits {
		c.edits[i] = textdiff.Edit{Old: e.New, OldEnd: e.NewEnd, New: e.Old, NewEnd: e.OldEnd}
	}
}

// movesEntry reports whether something comes, goes, moves or changes its type.
func (c *chosenHunks) movesEntry() bool { return c.rename || c.old.Type != c.new.Type }

// wantedHunks holds the ids that were asked for, and those not yet met.
type wantedHunks struct{ all, missing map[string]bool }

// has reports whether id is wanted, and notes that it was met.
func (w wantedHunks) has(id string) bool {
	delete(w.missing, id)
	return id != "" && w.all[id]
}

// chooseHunks finds the hunks with these ids among the changes from base to sandbox.
func (m Merger) chooseHunks(ctx context.Context, base, sandbox snapshot.Entry, ids []string) (chosen []chosenHunks, err error) {
	changes, err := Diff(ctx, m.Trees, base, sandbox, DiffOptions{})
	if err != nil {
		return nil, err
	}
	wanted := wantedHunks{all: map[string]bool{}}
	for _, id := range ids {
		wanted.all[id] = true
	}
	wanted.missing = maps.Clone(wanted.all)

	changes = splitChosenRenames(changes, wanted.all)
	for _, change := range changes {
		if len(wanted.missing) == 0 {
			break
		}
		if !change.Choosable() {
			continue
		}
		pieces, err := cut(ctx, m.Trees, change)
		if err != nil {
			return nil, err
		}
		if c := pieces.choose(wanted); c.rename || c.mode || c.file || len(c.edits) > 0 {
			chosen = append(chosen, c)
		}
	}
	if len(wanted.missing) > 0 {
		return nil, &StaleHunksError{slices.Sorted(maps.Keys(wanted.missing))}
	}
	return chosen, checkSwaps(changes, chosen)
}

// splitChosenRenames turns a rename into a deletion and an addition if one of
// those is wanted. A diff that was limited to one of its paths lists it so.
func splitChosenRenames(changes []Change, wanted map[string]bool) (split []Change) {
	for _, c := range changes {
		deleted, added := Change{Status: Deleted, Path: c.OldPath, Old: c.Old}, Change{Status: Added, Path: c.Path, New: c.New}
		if c.Status == Renamed && (wanted[wholeID(deleted)] || wanted[wholeID(added)]) {
			split = append(split, deleted, added)
		} else {
			split = append(split, c)
		}
	}
	return split
}

func (c cutChange) choose(wanted wantedHunks) chosenHunks {
	chosen := chosenHunks{
		from: c.pathBefore(), to: c.Path, old: c.Old, new: c.New, oldLines: c.oldLines, newLines: c.newLines,
		rename: wanted.has(c.renameID), mode: wanted.has(c.modeID), file: wanted.has(c.fileID),
	}
	if c.Path == "." {
		chosen.from, chosen.to = "", ""
	}
	for _, edits := range c.groups {
		whole := wanted.has(c.linesID(edits))
		for _, e := range edits {
			if wanted.has(c.editIDs[e]) || whole {
				chosen.edits = append(chosen.edits, e)
			}
		}
	}
	return chosen
}

// checkSwaps fails if a directory would replace a file, or the reverse, although
// only some of the changes that this takes were chosen.
func checkSwaps(changes []Change, chosen []chosenHunks) error {
	moved := map[string]bool{}
	for _, c := range chosen {
		moved[c.to] = c.movesEntry()
	}
	for _, swap := range changes {
		if swap.Status != TypeChanged || !swap.Old.IsDir() && !swap.New.IsDir() {
			continue
		}
		for _, c := range changes {
			below := snapshot.Within(c.Path, swap.Path) || snapshot.Within(c.pathBefore(), swap.Path)
			if below && moved[c.Path] != moved[swap.Path] {
				return &PartOfSwapError{swap.Path}
			}
		}
	}
	return nil
}

// makeHunks makes chosen parts of the change from oldTree to newTree in oldTree.
func (m Merger) makeHunks(ctx context.Context, oldTree, newTree snapshot.Entry, chosen []chosenHunks) (Picked, error) {
	var paths, whole []string
	for _, c := range chosen {
		paths = append(paths, c.from, c.to)
		if c.rename || c.file && c.from == c.to {
			whole = append(whole, c.from, c.to)
		}
	}
	// This makes the directories that are needed, and keeps a database's files together.
	tree, err := m.TakePaths(ctx, oldTree, newTree, whole)
	if err != nil {
		return Picked{}, err
	}
	tree, pruned, err := m.pruneEmptied(tree, newTree, whole)
	if err != nil {
		return Picked{}, err
	}
	edits := map[string]snapshot.Entry{}
	for _, c := range chosen {
		if c.old.Type != c.new.Type {
			continue
		}
		path := c.from
		if c.rename {
			path = c.to
		}
		if edits[path], err = m.partlyChanged(tree, c); err != nil {
			return Picked{}, fmt.Errorf("%s: %w", notePath(path), err)
		}
	}
	if tree, err = m.Trees.Edit(tree, edits); err != nil {
		return Picked{}, err
	}
	paths = append(paths, pruned...)
	slices.Sort(paths)
	tree, err = m.splitLinks(tree)
	return Picked{tree, slices.Compact(paths)}, err
}

// partlyChanged returns the old entry of c with the chosen mode and content. A
// directory keeps what it holds in tree.
func (m Merger) partlyChanged(tree snapshot.Entry, c chosenHunks) (e snapshot.Entry, err error) {
	e = c.old
	if e.IsDir() {
		if e, err = m.Trees.Find(tree, c.from); err != nil {
			return e, err
		}
	}
	if c.mode {
		e = withMode(e, c.new)
	}
	if c.file {
		e = withData(e, c.new)
	}
	if len(c.edits) == 0 {
		return e, nil
	}
	var text bytes.Buffer
	at := 0
	for _, edit := range c.edits {
		text.WriteString(strings.Join(c.oldLines[at:edit.Old], ""))
		text.WriteString(strings.Join(c.newLines[edit.New:edit.NewEnd], ""))
		at = edit.OldEnd
	}
	text.WriteString(strings.Join(c.oldLines[at:], ""))
	return m.Trees.WriteFile(withData(e, c.new), &text)
}

// pruneEmptied removes the directories above paths that are now empty, and that
// newTree lacks. No hunk stands for them while they hold something.
func (m Merger) pruneEmptied(tree, newTree snapshot.Entry, paths []string) (_ snapshot.Entry, pruned []string, err error) {
	for _, path := range paths {
		for dir, _ := snapshot.Split(path); dir != ""; dir, _ = snapshot.Split(dir) {
			here, there, err := findBoth(m.Trees, tree, newTree, dir)
			if err != nil {
				return tree, nil, err
			}
			if !here.IsDir() || !here.Content.IsZero() || there.Exists() {
				break
			}
			if tree, err = m.Trees.Edit(tree, map[string]snapshot.Entry{dir: {}}); err != nil {
				return tree, nil, err
			}
			pruned = append(pruned, dir)
		}
	}
	return tree, pruned, nil
}
