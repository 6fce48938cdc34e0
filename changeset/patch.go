package changeset

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zlib"

	"github.com/snapfs-go/snapfs/changeset/internal/textdiff"
	"github.com/snapfs-go/snapfs/internal/git/gitquote"
	"github.com/snapfs-go/snapfs/snapshot"
)

// PatchOptions says how [WritePatch] writes.
type PatchOptions struct {
	// ForPeople gives a binary file's sizes in place of its bytes, and includes
	// the paths that git refuses to patch, such as its own hooks.
	ForPeople bool
	// SHA256 gives object ids as a repository of that format has them, and not by
	// SHA-1. Git applies a binary patch only if they fit.
	SHA256 bool
	// Unexpressed, if set, is told of each change, or part of one, that the patch
	// does not carry. why is a short noun phrase, such as "empty directory".
	Unexpressed func(c Change, why string)
	// Context, unless nil, is how many unchanged lines are shown around a change,
	// in place of three. It must not be negative.
	Context *int
	// IgnoreSpace shows lines that differ only in white space as unchanged.
	IgnoreSpace bool
	// HunkIDs parts the lines as [Hunks] does, and gives the id of each hunk: in
	// its "@@" line, or else in a comment before the file.
	HunkIDs bool
}

func (o PatchOptions) context() int {
	if o.Context == nil {
		return textdiff.DefaultContext
	}
	return *o.Context
}

// WritePatch writes changes as a patch that "git apply" takes.
//
// Files of up to 16 MiB are compared by line if they are text. Others are
// streamed as binary patches, with whole object ids. If either side exceeds
// 256 MiB the patch says only "Binary files differ", which git will not apply,
// and Unexpressed is told. Renaming a file or changing its mode costs nothing,
// whatever its size.
func WritePatch(ctx context.Context, w io.Writer, trees *snapshot.Store, changes []Change, opts PatchOptions) error {
	p := patchWriter{out: bufio.NewWriter(w), trees: trees, opts: opts}
	for _, c := range changes {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := p.change(ctx, c); err != nil {
			return fmt.Errorf("write the patch of %q: %w", c.Path, err)
		}
	}
	return p.out.Flush()
}

type patchWriter struct {
	out   *bufio.Writer // its first error sticks, so one check a file is enough
	trees *snapshot.Store
	opts  PatchOptions

	deflate *zlib.Writer // kept, since making one costs more than a small file does

	// pieces is the change being written, if its hunks are to be named.
	pieces cutChange
	// lastSpan holds the lines of the last "@@" section that was written.
	lastSpan textdiff.Edit
}

// patchSide is a file or a symlink before or after a change, or is absent.
type patchSide struct {
	snapshot.Entry
	path string
}

func (s patchSide) gitMode() string {
	switch {
	case s.Type == snapshot.TypeSymlink:
		return "120000"
	case s.Perm&0o100 != 0:
		return "100755"
	}
	return "100644"
}

func (p *patchWriter) unexpressed(c Change, why string) {
	if p.opts.Unexpressed != nil {
		p.opts.Unexpressed(c, why)
	}
}

func (p *patchWriter) change(ctx context.Context, c Change) error {
	if p.opts.HunkIDs {
		if err := p.announceHunks(ctx, c); err != nil {
			return err
		}
	}
	from, to := patchSide{gitBlobOf(c.Old), c.Path}, patchSide{gitBlobOf(c.New), c.Path}
	if c.Status == Renamed {
		from.path = c.OldPath
	}
	reasons := beyondGit(c)
	for _, side := range [...]*patchSide{&from, &to} {
		// One such path would make git turn down the whole patch.
		if !p.opts.ForPeople && gitRefusesPath(side.path, side.Type) {
			side.Entry, reasons = snapshot.Entry{}, []string{"path that git keeps for itself"}
		}
	}
	for _, why := range reasons {
		p.unexpressed(c, why)
	}
	if from.Type == to.Type {
		return p.file(ctx, c, from, to)
	}
	if err := p.file(ctx, c, from, patchSide{path: from.path}); err != nil {
		return err
	}
	return p.file(ctx, c, patchSide{path: to.path}, to)
}

// gitBlobOf returns e if git keeps such a thing, and otherwise an absent entry.
func gitBlobOf(e snapshot.Entry) snapshot.Entry {
	if e.Type == snapshot.TypeFile || e.Type == snapshot.TypeSymlink {
		return e
	}
	return snapshot.Entry{}
}

// file writes one section, for sides that are of one type unless one is absent.
func (p *patchWriter) file(ctx context.Context, c Change, from, to patchSide) error {
	if from.SameData(to.Entry) && (!from.Exists() || from.path == to.path && from.gitMode() == to.gitMode()) {
		return nil
	}
	p.header(from, to, c.similarity)
	if !from.SameData(to.Entry) {
		if err := p.content(ctx, c, from, to); err != nil {
			return err
		}
	}
	_, err := p.out.Write(nil)
	return err
}

func (p *patchWriter) content(ctx context.Context, c Change, from, to patchSide) error {
	a, b, isText, err := readTextPair(p.trees, from.Entry, to.Entry)
	if err != nil {
		return err
	}
	if !isText {
		return p.binary(ctx, c, from, to)
	}
	const abbreviated = 7
	p.indexLine(from, to, p.gitBlobIDOf(from.Entry, a)[:abbreviated], p.gitBlobIDOf(to.Entry, b)[:abbreviated])
	sections, err := p.lines(ctx, a, b)
	if err != nil || len(sections) == 0 {
		return err
	}
	p.fileLines(from, to)
	_, err = p.out.Write(sections)
	return err
}

// lines returns the "@@" sections that lead from one text to another.
func (p *patchWriter) lines(ctx context.Context, a, b []byte) (out []byte, err error) {
	if len(p.pieces.groups) > 0 {
		hunks, err := lineHunks{cutChange: p.pieces, opts: p.opts, labelled: true}.all(ctx)
		for _, h := range hunks {
			out = append(out, h.Patch...)
		}
		return out, err
	}
	unified := textdiff.Unified{Old: textdiff.Lines(a), New: textdiff.Lines(b)}
	edits, err := diffLines(ctx, unified.Old, unified.New, p.opts.IgnoreSpace)
	if err != nil {
		return nil, err
	}
	shown := p.opts.context()
	for _, section := range textdiff.Sections(textdiff.Group(edits, shown), shown, len(unified.Old)) {
		out = unified.Append(out, section, "")
		p.lastSpan = section.Span
	}
	return out, nil
}

func (p *patchWriter) header(from, to patchSide, similarity int) {
	fmt.Fprintf(p.out, "diff --git %s %s\n", gitquote.InPatch("a/"+from.path), gitquote.InPatch("b/"+to.path))
	switch {
	case !from.Exists():
		fmt.Fprintf(p.out, "new file mode %s\n", to.gitMode())
	case !to.Exists():
		fmt.Fprintf(p.out, "deleted file mode %s\n", from.gitMode())
	case from.gitMode() != to.gitMode():
		fmt.Fprintf(p.out, "old mode %s\nnew mode %s\n", from.gitMode(), to.gitMode())
	}
	if from.path != to.path {
		fmt.Fprintf(p.out, "similarity index %d%%\nrename from %s\nrename to %s\n",
			similarity, gitquote.InPatch(from.path), gitquote.InPatch(to.path))
	}
}

func (p *patchWriter) indexLine(from, to patchSide, fromID, toID string) {
	mode := ""
	if from.Exists() && to.Exists() && from.gitMode() == to.gitMode() {
		mode = " " + to.gitMode()
	}
	fmt.Fprintf(p.out, "index %s..%s%s\n", fromID, toID, mode)
}

func (p *patchWriter) fileLines(from, to patchSide) {
	p.fileLine("---", p.label("a/", from))
	p.fileLine("+++", p.label("b/", to))
}

func (p *patchWriter) fileLine(mark, label string) {
	if strings.Contains(label, " ") {
		label += "\t" // or what follows the space could be taken for a date
	}
	fmt.Fprintf(p.out, "%s %s\n", mark, label)
}

func (p *patchWriter) label(side string, s patchSide) string {
	if !s.Exists() {
		return "/dev/null"
	}
	return gitquote.InPatch(side + s.path)
}
