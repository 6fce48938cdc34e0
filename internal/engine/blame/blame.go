// Package blame finds the checkpoint that last changed each line of a file. It
// follows the file through renames, as a diff of each checkpoint shows them.
package blame

import (
	"context"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Request names a file in a state that follows a checkpoint.
type Request struct {
	Trees *snapshot.Store
	// Last is the newest checkpoint that counts. Tree is its tree, or a later one
	// with edits that no checkpoint holds.
	Last *snapshot.Checkpoint
	Tree snapshot.Entry
	// Path leads to a regular file in Tree.
	Path string
	// Pruned reports whether the contents of a checkpoint's files may be gone.
	Pruned func(*snapshot.Checkpoint) bool
}

// version is the file in one state.
type version struct {
	// number is that of the state's checkpoint. For Request.Tree it is one more than the last.
	number int
	path   string
	file   snapshot.Entry
}

// search is one request under way.
type search struct {
	Request
	lineage *changeset.Lineage
	lines   []api.BlamedLine
	scanner scanner
}

// Lines returns the file's lines, each with its checkpoint.
func Lines(ctx context.Context, req Request) ([]api.BlamedLine, error) {
	file, err := req.Trees.Find(req.Tree, req.Path)
	if err != nil {
		return nil, err
	}
	s := search{Request: req, scanner: scanner{trees: req.Trees, last: req.Last}}
	if s.lineage, err = changeset.NewLineage(req.Trees, file); err != nil {
		return nil, err
	}
	s.lines = make([]api.BlamedLine, len(s.lineage.Lines))
	for i, text := range s.lineage.Lines {
		s.lines[i] = api.BlamedLine{Line: i + 1, Text: api.Text(strings.TrimSuffix(text, "\n"))}
	}
	for v := (version{req.Last.Number + 1, req.Path, file}); !s.lineage.Done(); {
		if v, err = s.stepBack(ctx, v); err != nil {
			return nil, err
		}
	}
	return s.lines, nil
}

// stepBack finds the checkpoint that made the version v, blames it for the lines
// that it added, and returns the version before.
func (s *search) stepBack(ctx context.Context, v version) (before version, err error) {
	if before, err = s.scanner.lastOther(ctx, v); err != nil {
		return before, err
	}
	v.number = before.number + 1
	lost := false
	if before.number >= 0 {
		parent, err := s.Trees.Ancestor(s.Last, before.number)
		if err != nil {
			return before, err
		}
		if lost = s.Pruned(parent); lost {
			before.file = snapshot.Entry{}
		} else if before.file.Type != snapshot.TypeFile {
			if before, err = s.beforeRename(ctx, parent, v); err != nil {
				return before, err
			}
		}
	}
	added, err := s.lineage.Back(ctx, before.file)
	for _, i := range added {
		line := &s.lines[i]
		line.OrEarlier = lost
		if v.number <= s.Last.Number {
			line.Checkpoint = &v.number
		}
		if v.path != s.Path {
			line.OldPath = api.Text(v.path)
		}
	}
	return before, err
}

// beforeRename returns the file in parent that became v. It is absent if v was new.
func (s *search) beforeRename(ctx context.Context, parent *snapshot.Checkpoint, v version) (version, error) {
	before, tree := version{number: parent.Number}, s.Tree
	if v.number <= s.Last.Number {
		c, err := s.Trees.Ancestor(s.Last, v.number)
		if err != nil {
			return before, err
		}
		tree = c.Tree
	}
	changes, err := changeset.Diff(ctx, s.Trees, parent.Tree, tree, changeset.DiffOptions{})
	for _, c := range changes {
		if c.Status == changeset.Renamed && c.Path == v.path {
			before.path, before.file = c.OldPath, c.Old
		}
	}
	return before, err
}
