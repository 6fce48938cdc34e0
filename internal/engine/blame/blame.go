// Package blame finds the checkpoint that last changed each line of a file. It
// follows the file through renames, as a diff of each checkpoint shows them.
package blame

import (
	"context"
	"runtime"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/cas"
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

// Result is the file's lines, and the checkpoints that they name, oldest first.
type Result struct {
	Lines       []api.BlamedLine
	Checkpoints []*snapshot.Checkpoint
}

// version is the file in one state.
type version struct {
	// number and id are those of the state's checkpoint. Request.Tree has no id, and
	// the number after the last.
	number int
	id     cas.Hash
	path   string
	file   snapshot.Entry
}

// search is one request under way.
type search struct {
	Request
	Result
	lineage *changeset.Lineage
	scanner scanner
}

// File blames each line of a file.
func File(ctx context.Context, req Request) (Result, error) {
	file, err := req.Trees.Find(req.Tree, req.Path)
	if err != nil {
		return Result{}, err
	}
	s := search{Request: req, scanner: scanner{trees: req.Trees, last: req.Last, cores: runtime.GOMAXPROCS(0)}}
	defer s.scanner.readers.Wait()
	if s.lineage, err = changeset.NewLineage(req.Trees, file); err != nil {
		return Result{}, err
	}
	s.Lines = make([]api.BlamedLine, len(s.lineage.Lines))
	for i, text := range s.lineage.Lines {
		s.Lines[i] = api.BlamedLine{Line: i + 1, Text: api.Text(strings.TrimSuffix(text, "\n"))}
	}
	v := version{number: req.Last.Number + 1, path: req.Path, file: file}
	for !s.lineage.Done() {
		if v, err = s.stepBack(ctx, v); err != nil {
			return Result{}, err
		}
	}
	slices.Reverse(s.Checkpoints)
	return s.Result, nil
}

// stepBack finds the checkpoint that made the version v, blames it for the lines
// that it added, and returns the version before.
func (s *search) stepBack(ctx context.Context, v version) (before version, err error) {
	if v, before, err = s.scanner.earliest(ctx, v); err != nil {
		return before, err
	}
	var origin api.BlamedLine
	if v.path != s.Path {
		origin.OldPath = api.Text(v.path)
	}
	var c *snapshot.Checkpoint
	tree := s.Tree
	if !v.id.IsZero() {
		if c, err = s.Trees.Checkpoint(v.id); err != nil {
			return before, err
		}
		tree, origin.Checkpoint = c.Tree, new(c.Number)
	}
	if before.number >= 0 {
		if before, origin.OrEarlier, err = s.predecessor(ctx, before, tree); err != nil {
			return before, err
		}
	}
	added, err := s.lineage.Back(ctx, before.file)
	for _, i := range added {
		origin.Line, origin.Text = s.Lines[i].Line, s.Lines[i].Text
		s.Lines[i] = origin
	}
	if c != nil && len(added) > 0 {
		s.Checkpoints = append(s.Checkpoints, c)
	}
	return before, err
}

// predecessor takes what stood at the file's path just before the tree next, and
// returns the file that became next's, which may have had another name. That is
// absent if the file was new, or if its contents are lost.
func (s *search) predecessor(ctx context.Context, atPath version, next snapshot.Entry) (v version, lost bool, err error) {
	c, err := s.Trees.Checkpoint(atPath.id)
	if err != nil {
		return v, false, err
	}
	if s.Pruned(c) {
		return v, true, nil
	}
	if atPath.file.Type == snapshot.TypeFile {
		return atPath, false, nil
	}
	changes, err := changeset.Diff(ctx, s.Trees, c.Tree, next, changeset.DiffOptions{})
	for _, change := range changes {
		if change.Status == changeset.Renamed && change.Path == atPath.path {
			return version{c.Number, c.ID, change.OldPath, change.Old}, false, err
		}
	}
	return v, false, err
}
