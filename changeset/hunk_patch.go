package changeset

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/snapfs-go/snapfs/changeset/internal/textdiff"
	"github.com/snapfs-go/snapfs/internal/git/gitquote"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Hunks returns the hunks of a change: its rename, its mode, and then its content.
// Their ids are of use only if the change is [Change.Choosable].
//
// Lines are always parted as by git with three lines of context. opts.Context
// only says how much is shown around them. With opts.IgnoreSpace a hunk that
// changes only white space is left out, and the others hide such changes.
func Hunks(ctx context.Context, trees *snapshot.Store, c Change, opts PatchOptions) ([]Hunk, error) {
	pieces, err := cut(ctx, trees, c)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	opts.HunkIDs, opts.Unexpressed = false, nil
	p := patchWriter{out: bufio.NewWriter(&text), trees: trees, opts: opts}
	written := func() string {
		defer text.Reset()
		_ = p.out.Flush() // A strings.Builder takes all that it is given.
		return text.String()
	}

	var hunks []Hunk
	for _, whole := range pieces.wholeHunks() {
		if err := p.change(ctx, whole.alone); err != nil {
			return nil, err
		}
		hunks = append(hunks, newHunk(whole.id, whole.kind, written(), p.lastSpan))
	}

	old := patchSide{c.Old, c.pathBefore()}
	p.header(old, old, 0)
	p.fileLines(old, old)
	lines := lineHunks{cutChange: pieces, opts: opts, header: written()}
	more, err := lines.all(ctx)
	return append(hunks, more...), err
}

func newHunk(id string, kind HunkKind, patch string, span textdiff.Edit) Hunk {
	h := Hunk{ID: id, Kind: kind, Patch: patch}
	h.OldStart, h.OldLines = textdiff.Numbers(span.Old, span.OldEnd)
	h.NewStart, h.NewLines = textdiff.Numbers(span.New, span.NewEnd)
	return h
}

// wholeHunk is a hunk that is not of lines.
type wholeHunk struct {
	id   string
	kind HunkKind
	// alone is the change that makes just this hunk.
	alone Change
}

func (c cutChange) wholeHunks() (hunks []wholeHunk) {
	inPlace := func(changed snapshot.Entry) Change {
		return Change{Status: Modified, Path: c.pathBefore(), Old: c.Old, New: changed}
	}
	if c.renameID != "" {
		moved := Change{Status: Renamed, Path: c.Path, OldPath: c.OldPath, Old: c.Old, New: c.Old, similarity: 100}
		hunks = append(hunks, wholeHunk{c.renameID, HunkRename, moved})
	}
	if c.modeID != "" {
		hunks = append(hunks, wholeHunk{c.modeID, HunkMode, inPlace(withMode(c.Old, c.New))})
	}
	if c.Old.Type != c.New.Type && c.fileID != "" {
		return append(hunks, wholeHunk{c.fileID, HunkFile, c.Change})
	}
	if c.fileID != "" {
		hunks = append(hunks, wholeHunk{c.fileID, HunkFile, inPlace(withData(c.Old, c.New))})
	}
	return hunks
}

// withMode returns e with the permissions and extended attributes of from.
func withMode(e, from snapshot.Entry) snapshot.Entry {
	e.Perm, e.Xattrs = from.Perm, from.Xattrs
	return e
}

// lineHunks writes the hunks of lines of one file.
type lineHunks struct {
	cutChange
	opts PatchOptions
	// header begins each hunk's patch.
	header string
	// labelled puts each hunk's id into its "@@" line, and leaves its parts out.
	labelled bool
}

func (l lineHunks) all(ctx context.Context) (hunks []Hunk, err error) {
	unified := &textdiff.Unified{Old: l.oldLines, New: l.newLines}
	for _, section := range textdiff.Sections(l.groups, l.opts.context(), len(l.oldLines)) {
		before := len(hunks)
		if hunks, err = l.appendShown(ctx, hunks, unified, section); err != nil {
			return nil, err
		}
		if len(hunks) == before || len(section.Edits) == 1 || l.labelled {
			continue
		}
		h := &hunks[before]
		for _, part := range section.Split(l.opts.context()) {
			if h.Parts, err = l.appendShown(ctx, h.Parts, unified, part); err != nil {
				return nil, err
			}
		}
	}
	return hunks, nil
}

// appendShown appends the hunk of a section, unless all that it changes is ignored.
func (l lineHunks) appendShown(ctx context.Context, hunks []Hunk, unified *textdiff.Unified, s textdiff.Section) (_ []Hunk, err error) {
	id := l.linesID(s.Edits)
	if l.opts.IgnoreSpace {
		if s, err = s.IgnoringSpace(ctx, l.oldLines, l.newLines); err != nil || len(s.Edits) == 0 {
			return hunks, err
		}
	}
	label := ""
	if l.labelled {
		label = "hunk " + id
	}
	patch := unified.Append([]byte(l.header), s, label)
	return append(hunks, newHunk(id, HunkLines, string(patch), s.Span)), nil
}

// announceHunks writes a comment for each hunk of c that is not of lines, and
// keeps the others for [patchWriter.lines].
func (p *patchWriter) announceHunks(ctx context.Context, c Change) error {
	p.pieces = cutChange{}
	if !c.Choosable() {
		return nil
	}
	pieces, err := cut(ctx, p.trees, c)
	if err != nil {
		return err
	}
	for _, whole := range pieces.wholeHunks() {
		fmt.Fprintf(p.out, "# hunk %s (%s) %s\n", whole.id, whole.kind, gitquote.InPatch(c.Path))
	}
	p.pieces = pieces
	return nil
}
