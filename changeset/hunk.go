package changeset

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/snapfs-go/snapfs/changeset/internal/textdiff"
	"github.com/snapfs-go/snapfs/snapshot"
)

// HunkKind says which part of a change a hunk is.
type HunkKind string

// The kinds of hunk.
const (
	// HunkLines is some lines of a text file.
	HunkLines HunkKind = "lines"
	// HunkFile is all of something that was added, deleted or changed its type, or
	// the content of something that cannot be compared by line.
	HunkFile HunkKind = "file"
	// HunkRename is a file's new name.
	HunkRename HunkKind = "rename"
	// HunkMode is a change of permissions or extended attributes.
	HunkMode HunkKind = "mode"
)

// Hunk is a part of a change that can be made without the rest.
type Hunk struct {
	// ID comes from the path and the content, and from no option.
	ID   string
	Kind HunkKind
	// Patch makes this hunk alone in the old tree. It is empty if no patch can.
	Patch string
	// These are the numbers of the patch's "@@" line, if it has one.
	OldStart, OldLines, NewStart, NewLines int
	// Parts has a hunk for each run of changed lines, if there are several.
	Parts []Hunk
}

// HunkIDLength is the number of hexadecimal digits in a hunk's id.
const HunkIDLength = 12

func hunkID(fields ...any) string {
	h := sha256.New()
	for _, field := range fields {
		fmt.Fprintf(h, "%q\n", fmt.Sprint(field))
	}
	return hex.EncodeToString(h.Sum(nil))[:HunkIDLength]
}

// cutChange is a change with the ids of its hunks. An id is empty if the change
// has no such hunk.
type cutChange struct {
	Change
	renameID, modeID, fileID string

	// These are set for a text file whose lines changed.
	oldLines, newLines []string
	// groups holds the edits of each hunk of lines.
	groups  [][]textdiff.Edit
	editIDs map[textdiff.Edit]string
}

// Choosable reports whether the hunks of c can be made on their own. Those in a git
// directory cannot, since a repository is not taken in part.
func (c Change) Choosable() bool {
	_, inGit := gitDirOf(c.Path)
	return !inGit
}

// cut finds the hunks of a change.
func cut(ctx context.Context, trees *snapshot.Store, c Change) (cutChange, error) {
	out := cutChange{Change: c}
	if c.Old.Type != c.New.Type {
		out.fileID = wholeID(c)
		return out, nil
	}
	if c.Status == Renamed {
		out.renameID = hunkID(HunkRename, c.Path, c.OldPath)
	}
	if c.Old.Perm != c.New.Perm || c.Old.Xattrs != c.New.Xattrs {
		out.modeID = hunkID(HunkMode, c.Path, c.Old.Perm, c.Old.Xattrs, c.New.Perm, c.New.Xattrs)
	}
	if c.Old.SameData(c.New) {
		return out, nil
	}
	a, b, isText, err := readTextPair(trees, c.Old, c.New)
	if err != nil {
		return out, fmt.Errorf("read %q: %w", c.Path, err)
	}
	if !isText || c.New.Type != snapshot.TypeFile {
		out.fileID = hunkID(HunkFile, c.Path, dataOf(c.Old), dataOf(c.New))
		return out, nil
	}
	out.oldLines, out.newLines = textdiff.Lines(a), textdiff.Lines(b)
	edits, err := textdiff.Diff(ctx, out.oldLines, out.newLines)
	if err != nil {
		return out, err
	}
	out.groups = textdiff.Group(edits, textdiff.DefaultContext)
	out.editIDs = make(map[textdiff.Edit]string, len(edits))
	for i, fingerprint := range textdiff.Fingerprints(out.oldLines, out.newLines, edits) {
		out.editIDs[edits[i]] = hunkID(HunkLines, c.Path, fingerprint)
	}
	return out, nil
}

// wholeID is the id of an addition, a deletion or a change of type.
func wholeID(c Change) string {
	return hunkID(HunkFile, c.Path, dataOf(c.Old), dataOf(c.New), c.New.Perm, c.New.Xattrs)
}

// dataOf returns a text that entries share only if they are [snapshot.Entry.SameData].
func dataOf(e snapshot.Entry) string {
	if e.IsDir() {
		return "directory"
	}
	return fmt.Sprintln(e.Type, e.Size, e.Content, e.Rdev, e.Target)
}

// linesID is the id of the hunk that these edits make up. A lone edit has the id
// that it would have as a part, which so outlives an edit made close by.
func (c cutChange) linesID(edits []textdiff.Edit) string {
	if len(edits) == 1 {
		return c.editIDs[edits[0]]
	}
	ids := make([]any, len(edits))
	for i, e := range edits {
		ids[i] = c.editIDs[e]
	}
	return hunkID(ids...)
}

// pathBefore returns where the file was in the old tree.
func (c Change) pathBefore() string {
	if c.Status == Renamed {
		return c.OldPath
	}
	return c.Path
}
