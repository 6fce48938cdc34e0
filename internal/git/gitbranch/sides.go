package gitbranch

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/snapshot"
)

// Sides returns two trees that hold the files of Changes alone: as they were before
// the branch's new commits, and as they are after them.
func (p *Plan) Sides() (snapshot.SourceChange, error) {
	before, after := map[string]blob{}, map[string]blob{}
	if p.Commit != "" {
		for pair := range slices.Chunk(fields(p.scratch.run("", "diff-tree", "-r", "-z", "--no-renames", p.from, p.Commit)), 2) {
			// The words are the old and the new mode, the old and the new id, and the status.
			words, path := strings.Fields(strings.TrimPrefix(pair[0], ":")), pair[1]
			if words[4] != "A" {
				before[path] = blob{words[0], words[2]}
			}
			if words[4] != "D" {
				after[path] = blob{words[1], words[3]}
			}
		}
	}
	return snapshot.SourceChange{Before: p.scratch.treeOf(before), After: p.scratch.treeOf(after)}, p.err
}

// treeOf stores blobs as a tree.
func (s scratch) treeOf(blobs map[string]blob) snapshot.Entry {
	dir := snapshot.Entry{Type: snapshot.TypeDir, Perm: 0o755}
	var paths []string
	var ids strings.Builder
	for path, b := range blobs {
		paths = append(paths, path)
		if b.mode != submoduleMode {
			ids.WriteString(b.id + "\n")
		}
	}
	contents := bufio.NewReader(strings.NewReader(s.raw(0, ids.String(), "cat-file", "--batch=%(objectsize)").out))
	entries := map[string]snapshot.Entry{}
	for _, path := range paths {
		e, err := s.entryOf(blobs[path], contents)
		if s.fail(err); s.failed() {
			return dir
		}
		entries[path] = e
		for parent, _ := snapshot.Split(path); parent != ""; parent, _ = snapshot.Split(parent) {
			entries[parent] = dir
		}
	}
	tree, err := s.trees.Edit(dir, entries)
	s.fail(err)
	return tree
}

// entryOf stores a blob, whose content is the next that cat-file has printed. A
// submodule becomes a file of one line, as in git's own diffs.
func (s scratch) entryOf(b blob, contents *bufio.Reader) (e snapshot.Entry, err error) {
	data := []byte("Subproject commit " + b.id + "\n")
	if b.mode != submoduleMode {
		var size int
		if _, err := fmt.Fscanln(contents, &size); err != nil {
			return e, fmt.Errorf("git lacks the object %s: %w", b.id, err)
		}
		data = make([]byte, size+1) // A newline follows the content.
		if _, err := io.ReadFull(contents, data); err != nil {
			return e, err
		}
		data = data[:size]
	}
	if b.mode == "120000" {
		return snapshot.Entry{Type: snapshot.TypeSymlink, Perm: 0o777, Target: string(data)}, nil
	}
	e = snapshot.Entry{Type: snapshot.TypeFile, Perm: 0o644}
	if b.mode == "100755" {
		e.Perm = 0o755
	}
	return s.trees.WriteFile(e, bytes.NewReader(data))
}
