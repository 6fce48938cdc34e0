package changeset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

// diffRig builds and compares trees, and can count or fail the reads of a store.
type diffRig struct {
	*testing.T
	*cas.Store
	trees         *snapshot.Store
	reads, failAt int
}

var errDiffRead = errors.New("injected read error")

func newDiffRig(t *testing.T) *diffRig {
	r := &diffRig{T: t, Store: castest.Open(t)}
	r.trees = snapshot.NewStore(r.Store)
	return r
}

func (r *diffRig) AppendTo(buf []byte, h cas.Hash) ([]byte, error) {
	if r.reads++; r.reads == r.failAt {
		return nil, errDiffRead
	}
	return r.Store.AppendTo(buf, h)
}

// cold empties the caches, and counts reads from here on.
func (r *diffRig) cold() { r.trees, r.reads = snapshot.NewStore(r), 0 }

func (r *diffRig) build(files treetest.Files) snapshot.Entry {
	return treetest.Build(r, r.trees, files)
}

func (r *diffRig) with(root snapshot.Entry, path string, change func(*snapshot.Entry)) snapshot.Entry {
	return treetest.Change(r, r.trees, root, path, change)
}

func (r *diffRig) typed(root snapshot.Entry, path string, kind snapshot.Type) snapshot.Entry {
	return r.with(root, path, func(e *snapshot.Entry) { *e = snapshot.Entry{Type: kind} })
}

func (r *diffRig) diff(from, to snapshot.Entry, opts DiffOptions) []Change {
	r.Helper()
	changes, err := Diff(r.Context(), r.trees, from, to, opts)
	if err != nil {
		r.Fatal(err)
	}
	if differs, err := Differs(r.Context(), r.trees, from, to, opts.Paths); err != nil || differs != (len(changes) > 0) {
		r.Fatalf("Differs gives %v, %v for %s", differs, err, diffSummary(changes))
	}
	return changes
}

func (r *diffRig) expect(from, to snapshot.Entry, opts DiffOptions, want string) {
	r.Helper()
	if got := diffSummary(r.diff(from, to, opts)); got != want {
		r.Errorf("got  %s\nwant %s", got, want)
	}
}

// diffSummary gives git's letter and the paths of each change, and "!" if it is ignored.
func diffSummary(changes []Change) string {
	var items []string
	for _, c := range changes {
		item := strings.Join(strings.Fields(strings.ToUpper(string(c.Status[:1]))+" "+c.OldPath+" "+c.Path), " ")
		if c.Ignored {
			item += " !" + c.ignoredDir
		}
		items = append(items, item)
	}
	return strings.Join(items, ", ")
}

func TestDiffLists(t *testing.T) {
	type files = treetest.Files
	r := newDiffRig(t)
	for _, c := range []struct {
		from, to files
		want     string
	}{
		{files{"a": "1"}, files{"a": "1"}, ""},
		{files{"a/x": "1", "a.b": "2", "l": "-> x", "m": "3"}, files{"a/x": "4", "a0": "5", "l": "-> y", "m*": "3"}, "D a.b, M a/x, A a0, M l, M m"},
		{files{"gone/deep/": ""}, files{"new/deep/": "", "new/f": ""}, "D gone/deep, A new/deep, A new/f"},
		{files{"d/f": "1", "e/": ""}, files{"d/": "", "e/g": "2"}, "D d/f, A e/g"},
		{files{"f": "1", "d/x": "2", "l": "3"}, files{"f/y": "4", "d": "5", "l": "-> 3"}, "T d, D d/x, T f, A f/y, T l"},
	} {
		r.expect(r.build(c.from), r.build(c.to), DiffOptions{}, c.want)
	}
	r.expect(snapshot.Entry{}, r.build(files{"a": "1"}), DiffOptions{}, "A a")
	r.expect(r.build(nil), snapshot.Entry{}, DiffOptions{}, "")
}

func TestDiffOfMetadata(t *testing.T) {
	r := newDiffRig(t)
	root := r.build(treetest.Files{"d/f": "1"})
	for path, want := range map[string]string{"": "M .", "d": "M d", "d/f": "M d/f"} {
		r.expect(root, r.with(root, path, func(e *snapshot.Entry) { e.Perm = 0o700 }), DiffOptions{}, want)
		r.expect(root, r.with(root, path, func(e *snapshot.Entry) { e.Xattrs = e.Xattrs.With("user.k", "v") }), DiffOptions{}, want)
		r.expect(root, r.with(root, path, func(e *snapshot.Entry) { e.Mtime.Sec, e.Ctime.Sec, e.UID, e.Ino = 1, 2, 3, 4 }), DiffOptions{}, "")
	}
}

func TestDiffOfOpaque(t *testing.T) {
	r := newDiffRig(t)
	full, none := r.build(treetest.Files{"d/o/f": "1"}), r.build(nil)
	opaque := r.typed(full, "d/o", snapshot.TypeOpaque)
	r.expect(full, opaque, DiffOptions{}, "")
	r.expect(full, opaque, DiffOptions{Paths: []string{"d/o/f"}}, "")
	r.expect(opaque, full, DiffOptions{}, "A d/o/f")
	r.expect(opaque, r.typed(full, "d/o", snapshot.TypeNone), DiffOptions{}, "")
	r.expect(none, opaque, DiffOptions{}, "A d")
	r.expect(opaque, none, DiffOptions{}, "D d")
}

func TestDiffOfPaths(t *testing.T) {
	r := newDiffRig(t)
	from := r.build(treetest.Files{"a/x": "1", "a/y": "2", "ab": "3", "f": "4", "old": "moved"})
	to := r.build(treetest.Files{"a/x": "5", "a/y": "6", "ab": "7", "f/g": "8", "new": "moved"})
	for paths, want := range map[string]string{
		"a": "M a/x, M a/y", "a/x,a,a": "M a/x, M a/y", "ab,a/y": "M a/y, M ab", "f/g": "A f/g", "missing/x": "",
		"new": "A new", "new,old": "R old new", "a,": "M a/x, M a/y, M ab, T f, A f/g, R old new",
	} {
		r.expect(from, to, DiffOptions{Paths: strings.Split(paths, ",")}, want)
	}
}

func TestDiffCostsWhatChanged(t *testing.T) {
	r := newDiffRig(t)
	files := treetest.Files{".gitignore": "*.o\n"}
	for i := range 5000 {
		files[fmt.Sprintf("wide/%d", i)], files[fmt.Sprintf("deep/%d/f", i%200)] = "", fmt.Sprint(i%200)
	}
	from := r.build(files)
	to := r.with(from, "wide/77", func(e *snapshot.Entry) { e.Perm = 0o600 })
	r.cold()
	if r.expect(from, to, DiffOptions{}, "M wide/77"); r.reads > 20 {
		t.Errorf("one change took %d reads", r.reads)
	}
	r.cold()
	if differs, err := Differs(t.Context(), r.trees, from, snapshot.Entry{}, nil); !differs || err != nil || r.reads > 5 {
		t.Errorf("Differs gives %v, %v after %d reads", differs, err, r.reads)
	}
}

// expiringContext ends after it has been asked a number of times.
type expiringContext struct {
	context.Context
	left int
}

func (c *expiringContext) Err() error {
	if c.left--; c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestDiffPassesOnEveryFault(t *testing.T) {
	r := newDiffRig(t)
	long := strings.Repeat("some line\n", 7000)
	files := treetest.Files{
		"s/.git": "gitdir: ../g\n", "g/commondir": "../h\n", "h/info/exclude": "*.o\n", "g/index": "damaged",
		"s/d/x.o": "1", "p/bin": "\x00old", "p/text": long, "p/kind": "file",
	}
	from := r.build(files)
	delete(files, "p/text")
	files["s/d/x.o"], files["p/bin"], files["p/moved"], files["p/kind"] = "2", "\x00new", long+"more\n", "-> link"
	files["p/n/.gitignore"] = "*\n"
	to := r.build(files)
	all := func(ctx context.Context) error {
		r.cold()
		changes, err := Diff(ctx, r.trees, from, to, DiffOptions{Paths: []string{"p", "s/d"}})
		if r.trees = snapshot.NewStore(r); err != nil {
			return err
		}
		for _, c := range changes {
			if _, _, _, err := CountLines(ctx, r.trees, c); err != nil {
				return err
			}
		}
		return WritePatch(ctx, io.Discard, r.trees, changes, PatchOptions{})
	}
	counted := &expiringContext{t.Context(), 1000}
	if err := all(counted); err != nil {
		t.Fatal(err)
	}
	for r.failAt = r.reads; r.failAt > 0; r.failAt-- {
		if err := all(t.Context()); !errors.Is(err, errDiffRead) {
			t.Errorf("read %d failed, and the result is %v", r.failAt, err)
		}
	}
	for n := range 1000 - counted.left {
		if err := all(&expiringContext{t.Context(), n}); !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled at %d, and the result is %v", n, err)
		}
	}
}
