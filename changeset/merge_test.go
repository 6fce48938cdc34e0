package changeset

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

type mergeRig struct {
	Merger
	t *testing.T
}

func newMergeRig(t *testing.T) *mergeRig {
	next := uint64(1 << 40)
	return &mergeRig{t: t, Merger: Merger{
		Trees: snapshot.NewStore(castest.Open(t)), Now: time.Now(), TempDir: t.TempDir(), Name: "box",
		NewIno: func() uint64 { next++; return next },
	}}
}

// sure ends the test, by a panic that shows the caller, if a call failed.
func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// tree builds files, among which "<opaque>" and "<special>" stand for those types.
func (r *mergeRig) tree(files treetest.Files) snapshot.Entry {
	root := treetest.Build(r.t, r.Trees, files)
	for path, text := range files {
		if kind, ok := map[string]snapshot.Type{"<opaque>": snapshot.TypeOpaque, "<special>": snapshot.TypeSocket}[text]; ok {
			root = r.change(root, path, func(e *snapshot.Entry) { *e = snapshot.Entry{Type: kind} })
		}
	}
	return root
}

func (r *mergeRig) change(root snapshot.Entry, path string, fn func(*snapshot.Entry)) snapshot.Entry {
	return treetest.Change(r.t, r.Trees, root, path, fn)
}

func (r *mergeRig) at(root snapshot.Entry, path string) snapshot.Entry {
	return sure(r.Trees.Find(root, path))
}

func (r *mergeRig) holds(what string, root snapshot.Entry, want treetest.Files) {
	r.t.Helper()
	if got := treetest.Read(r.t, r.Trees, root); !maps.Equal(got, treetest.Read(r.t, r.Trees, r.tree(want))) {
		r.t.Errorf("%s is %q, want %q", what, got, want)
	}
}

// said checks the conflicting paths, joined by spaces, and a part of the notes.
func (r *mergeRig) said(out Outcome, conflicts, note string) {
	r.t.Helper()
	var paths []string
	for _, c := range out.Conflicts {
		paths = append(paths, c.Path)
	}
	if got := strings.Join(paths, " "); got != conflicts {
		r.t.Errorf("conflicts are %q, want %q", out.Conflicts, conflicts)
	}
	if got := strings.Join(out.Notes, "\n"); !strings.Contains(got, note) || note == "" && got != "" {
		r.t.Errorf("notes are %q, want %q", got, note)
	}
}

type mergeCase struct {
	name                  string
	base, sandbox, source treetest.Files
	opts                  CommitOptions
	want                  treetest.Files // unchecked if nil
	wantBase              treetest.Files // if it is not the side that was merged in
	conflicts, note       string
}

func TestCommitMerges(t *testing.T) {
	type f = treetest.Files
	force := CommitOptions{Force: true}
	const rules = ".gitignore"
	r := newMergeRig(t)
	for _, c := range []mergeCase{
		{name: "different lines", base: f{"f": "1\n2\n3\n"}, sandbox: f{"f": "a\n2\n3\n"}, source: f{"f": "1\n2\nb\n"}, want: f{"f": "a\n2\nb\n"}},
		{name: "same line", base: f{"f": "1\n"}, sandbox: f{"f": "a\n"}, source: f{"f": "b\n"}, conflicts: "f"},
		{name: "same line forced", base: f{"f": "1\n"}, sandbox: f{"f": "a\n"}, source: f{"f": "b\n"}, opts: force, want: f{"f": "a\n"}},
		{name: "forcing keeps the source's other lines", base: f{"f": "1\n2\n3\n"}, sandbox: f{"f": "a\n2\n3\n"}, source: f{"f": "b\n2\nu\n"}, opts: force, want: f{"f": "a\n2\nu\n"}},
		{name: "both add, forced", sandbox: f{"f": ""}, source: f{"f": "b\n"}, opts: force, want: f{"f": ""}},
		{
			name: "nested repository switched", base: f{"n/.git/HEAD": "ref: refs/heads/a", "n/f": "1"},
			sandbox: f{"n/.git/HEAD": "ref: refs/heads/a", "n/f": "s"}, source: f{"n/.git/HEAD": "ref: refs/heads/b", "n/f": "1"}, conflicts: "n/.git",
		},
		{
			name: "another repository switched", base: f{"n/.git/HEAD": "ref: refs/heads/a"},
			sandbox: f{"n/.git/HEAD": "ref: refs/heads/a", "f": "s"}, source: f{"n/.git/HEAD": "ref: refs/heads/b"},
		},
		{name: "same edit", base: f{"f": "1", "g": "1"}, sandbox: f{"f": "a"}, source: f{"f": "a"}, want: f{"f": "a"}},
		{name: "mode and content", base: f{"f": "1"}, sandbox: f{"f*": "1"}, source: f{"f": "b"}, want: f{"f*": "b"}},
		{name: "content and mode", base: f{"f": "1"}, sandbox: f{"f": "a"}, source: f{"f*": "1"}, want: f{"f*": "a"}},
		{name: "binary", base: f{"f": "\x00\n2\n3\n"}, sandbox: f{"f": "\x00a\n2\n3\n"}, source: f{"f": "\x00\n2\nb\n"}, conflicts: "f"},
		{name: "both add", sandbox: f{"f": "a\n"}, source: f{"f": ""}, conflicts: "f"},
		{name: "symlinks", base: f{"l": "-> a"}, sandbox: f{"l": "-> b"}, source: f{"l": "-> c"}, conflicts: "l"},
		{name: "types", base: f{"l": "x"}, sandbox: f{"l": "-> b"}, source: f{"l": "y"}, conflicts: "l"},
		{name: "edit of a deleted file", base: f{"f": "1"}, sandbox: f{"f": "a"}, conflicts: "f"},
		{name: "addition to a deleted directory", base: f{"d/f": "1"}, source: f{"d/f": "1", "d/g": "b"}, want: f{"d/g": "b"}},
		{name: "addition where the source deleted", base: f{"d/f": "1"}, sandbox: f{"d/f": "1", "d/g": "a"}, want: f{"d/g": "a"}},
		{name: "edit in a deleted directory", base: f{"d/e/f": "1"}, source: f{"d/e/f": "b"}, conflicts: "d/e/f"},
		{name: "both delete in a directory", base: f{"d/f": "1", "d/g": "2"}, sandbox: f{"d/f": "1"}, want: f{}},
		{name: "empty directories", base: f{"d/": ""}, sandbox: f{"e/": ""}, source: f{"d/": ""}, want: f{"e/": ""}},
		{name: "one git setting on both sides", base: f{".git/config": "[a]\n"}, sandbox: f{".git/config": "[a]\n[b]\nk=1\n"}, source: f{".git/config": "[a]\n[b]\nk=2\n"}, conflicts: ".git/config"},
		{name: "opaque in git", sandbox: f{".git/hooks/h": "a"}, source: f{".git/hooks": "<opaque>"}, want: f{".git/hooks": "<opaque>"}, wantBase: f{".git/": ""}, note: "excluded"},
		{name: "symlink to directory", base: f{"l": "-> /t"}, sandbox: f{"l/f": "x"}, source: f{"l": "-> /t"}, want: f{"l/f": "x"}},
		{name: "directory to file", base: f{"d/f": "1"}, sandbox: f{"d": "x"}, source: f{"d/f": "1"}, want: f{"d": "x"}},
		{name: "directory to file over an addition", base: f{"d/f": "1"}, sandbox: f{"d": "x"}, source: f{"d/f": "1", "d/g": "b"}, conflicts: "d"},
		{name: "file to directory over an edit", base: f{"d": "1"}, sandbox: f{"d/f": "x"}, source: f{"d": "b"}, conflicts: "d"},
		{name: "source made a symlink", base: f{"d/f": "1"}, sandbox: f{"d/f": "a"}, source: f{"d": "-> /t"}, conflicts: "d"},
		{name: "source made a symlink, forced", base: f{"d/f": "1", "d/g": "2"}, sandbox: f{"d/f": "a", "d/g": "2"}, source: f{"d": "-> /t"}, opts: force, want: f{"d/f": "a", "d/g": "2"}},
		{name: "sandbox renamed", base: f{"a": "1"}, sandbox: f{"d/b": "1"}, source: f{"a": "u"}, want: f{"d/b": "u"}, note: "the edit is in d/b"},
		{name: "source renamed", base: f{"a": "1"}, sandbox: f{"a": "s"}, source: f{"b c": "1"}, want: f{"b c": "s"}, note: `"b c"`},
		{name: "renamed to two", base: f{"a": "1"}, sandbox: f{"b": "1", "c": "1"}, source: f{"a": "u"}, want: f{"b": "u", "c": "1"}, note: "the edit is in b"},
		{name: "renamed and edited", base: f{"a": "1\n2\n3\n4\n"}, sandbox: f{"b": "s\n2\n3\n4\n"}, source: f{"a": "1\n2\n3\nu\n"}, want: f{"b": "s\n2\n3\nu\n"}, note: "the edit is in b"},
		{name: "renamed alike", base: f{"a": "1\n2\n3\n4\n"}, sandbox: f{"b": "s\n2\n3\n4\n"}, source: f{"b": "1\n2\n3\nu\n"}, want: f{"b": "s\n2\n3\nu\n"}},
		{name: "renamed apart", base: f{"a": "1"}, sandbox: f{"b": "1"}, source: f{"c": "1"}, conflicts: "b"},
		{name: "renamed and deleted", base: f{"a": "1"}, source: f{"c": "1"}, conflicts: "c"},
		{name: "addition to a moved directory", base: f{rules: "*.o", "d/a": "1"}, sandbox: f{rules: "*.o", "d/a.o": "", "e/a": "1"}, source: f{rules: "*.o", "d/a": "1", "d/b": "u", "d/b.o": ""}, conflicts: "d/b"},
		{name: "addition beside a moved file", base: f{"d/a": "1", "d/c": "2"}, sandbox: f{"e/a": "1", "d/c": "2"}, source: f{"d/a": "1", "d/b": "u", "d/c": "2"}, want: f{"e/a": "1", "d/b": "u", "d/c": "2"}},
		{
			name: "directory that ignores itself", base: f{"v/" + rules: "*"}, sandbox: f{"v/" + rules: "*", "v/a": "s"}, source: f{"v/" + rules: "*", "v/b": "u"},
			want: f{"v/" + rules: "*", "v/b": "u"}, wantBase: f{"v/" + rules: "*"}, note: "v is ignored",
		},
		{
			name: "both make one", sandbox: f{"v/" + rules: "# venv\n*\n", "v/a": "s"}, source: f{"v/" + rules: "*", "v/b": "u"},
			want: f{"v/" + rules: "*", "v/b": "u"}, wantBase: f{}, note: "v is ignored",
		},
		{
			name: "one deletes it", base: f{"v/" + rules: "*", "v/a": "1"}, source: f{"v/" + rules: "*", "v/a": "1", "v/b": "u"},
			want: f{"v/" + rules: "*", "v/a": "1", "v/b": "u"}, wantBase: f{"v/" + rules: "*", "v/a": "1"}, note: "v is ignored",
		},
		{name: "it has exceptions", sandbox: f{"v/" + rules: "*\n!a", "v/a": "s"}, source: f{"v/" + rules: "*\n!a", "v/b": "u"}, want: f{"v/" + rules: "*\n!a", "v/a": "s", "v/b": "u"}},
		{name: "renamed to a taken name", base: f{"a": "1"}, sandbox: f{"b": "1"}, source: f{"a": "u", "b": "v"}, conflicts: "a b"},
		{name: "renamed to an ignored name", base: f{rules: "b", "a": "1"}, sandbox: f{rules: "b", "b": "1"}, source: f{rules: "b", "a": "u"}, conflicts: "a"},
		{name: "opaque in the source", sandbox: f{"o": "x"}, source: f{"o": "<opaque>"}, want: f{"o": "<opaque>"}, wantBase: f{}, note: "excluded"},
		{name: "opaque in the sandbox", base: f{"o": "1"}, sandbox: f{"o": "<opaque>"}, source: f{"o": "u"}, want: f{"o": "u"}, wantBase: f{"o": "1"}},
		{name: "opaque in the base", base: f{"d/o": "<opaque>"}, source: f{"d/o": "u"}, want: f{"d/o": "u"}},
		{name: "opaque in a deleted directory", base: f{"d/o": "<opaque>", "d/f": "1"}, source: f{"d/o": "<opaque>", "d/f": "1"}, want: f{"d/o": "<opaque>"}},
		{name: "opaque in a replaced directory", base: f{"d/o": "<opaque>"}, sandbox: f{"d": "x"}, source: f{"d/o": "<opaque>"}, want: f{"d/o": "<opaque>"}, wantBase: f{"d/o": "<opaque>"}, note: "stays a directory"},
		{name: "socket", sandbox: f{"s": "<special>", "f": "a"}, want: f{"f": "a"}, wantBase: f{"f": "a"}, note: "sockets"},
		{
			name: "ignored directory on both sides", opts: force, base: f{rules: "m/", "m/a": "1", "m/b": "1"},
			sandbox: f{rules: "m/", "m/a": "s", "m/b": "1"}, source: f{rules: "m/", "m/a": "1", "m/b": "u"},
			want: f{rules: "m/", "m/a": "1", "m/b": "u"}, wantBase: f{rules: "m/", "m/a": "1", "m/b": "1"}, note: "source keeps its own",
		},
		{
			name: "ignored directory forced by name", opts: CommitOptions{[]string{"m"}, true}, base: f{rules: "m/"},
			sandbox: f{rules: "m/", "m/a": "s", "m/s": "<special>"}, source: f{rules: "m/", "m/b": "u"},
			want: f{rules: "m/", "m/a": "s"}, wantBase: f{rules: "m/", "m/a": "s"},
		},
		{
			name: "ignored on one side only", base: f{"m/a": "1"}, sandbox: f{rules: "m/", "m/a": "s"}, source: f{"m/a": "1", "m/b": "u"},
			want: f{rules: "m/", "m/a": "s", "m/b": "u"},
		},
		{name: "database", base: f{"db": "\x001"}, sandbox: f{"db": "\x001", "db-wal": "w"}, source: f{"db": "\x002"}, conflicts: "db db-wal"},
		{name: "database forced", base: f{"db": "\x001"}, sandbox: f{"db": "\x002"}, source: f{"db": "\x001", "db-wal": "w"}, opts: force, want: f{"db": "\x002"}},
		{
			name: "ignored database", base: f{rules: "db", "db": "\x001"}, sandbox: f{rules: "db", "db": "\x001", "db-wal": "w"}, source: f{rules: "db", "db": "\x002"},
			want: f{rules: "db", "db": "\x002"}, wantBase: f{rules: "db", "db": "\x001"}, note: "source keeps its own",
		},
		{name: "no database", base: f{"n": "1"}, sandbox: f{"n": "1", "n-journal": "a"}, source: f{"n": "u"}, want: f{"n": "u", "n-journal": "a"}},
		{
			name: "by path", opts: CommitOptions{Paths: []string{"d/e/f", "gone", "db"}}, base: f{"gone": "1", "x": "1"},
			sandbox: f{"d/e/f": "a", "d/g": "a", "x": "a", "db": "\x00", "db-wal": "w"}, source: f{"gone": "1", "x": "u"},
			want: f{"d/e/f": "a", "x": "u", "db": "\x00", "db-wal": "w"}, wantBase: f{"d/e/f": "a", "x": "1", "db": "\x00", "db-wal": "w"},
		},
		{
			name: "by path leaves git", opts: CommitOptions{Paths: []string{"d"}}, sandbox: f{"d/f": "a", "d/.git/HEAD": "x"},
			want: f{"d/f": "a"}, wantBase: f{"d/f": "a"}, note: "only a whole commit",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := &mergeRig{r.Merger, t}
			r.verify(c, c.sandbox, sure(r.Commit(t.Context(), r.sides(c), c.opts)))
		})
	}
}

func (r *mergeRig) sides(c mergeCase) Sides {
	return Sides{r.tree(c.base), r.tree(c.sandbox), r.tree(c.source)}
}

func (r *mergeRig) verify(c mergeCase, base treetest.Files, out Outcome) {
	r.t.Helper()
	if r.said(out, c.conflicts, c.note); c.want == nil {
		return
	}
	if c.wantBase != nil {
		base = c.wantBase
	}
	r.holds("the tree", out.Tree, c.want)
	r.holds("the base", out.Base, base)
}

func TestUpdateMerges(t *testing.T) {
	type f = treetest.Files
	r := newMergeRig(t)
	for _, c := range []mergeCase{
		{name: "markers", base: f{"f": "1\n"}, sandbox: f{"f": "a\n"}, source: f{"f": "b\n", "g": "u"}, conflicts: "f",
			want: f{"f": "<<<<<<< sandbox box\na\n=======\nb\n>>>>>>> source\n", "g": "u"}},
		{name: "binary", base: f{"f": "\x00"}, sandbox: f{"f": "\x00a"}, source: f{"f": "\x00b"}, conflicts: "f", want: f{"f": "\x00a"}},
		{name: "deleted", base: f{"f": "1"}, source: f{"f": "b"}, conflicts: "f", want: f{}},
		{name: "swapped", base: f{"d/f": "1"}, sandbox: f{"d/f": "a"}, source: f{"d": "b"}, conflicts: "d", want: f{"d/f": "a"}},
		{name: "renamed", base: f{"a": "1"}, sandbox: f{"b": "1"}, source: f{"a": "u"}, want: f{"b": "u"}, note: "the edit is in b"},
		{name: "unreadable now", base: f{"o": "1"}, sandbox: f{"o": "1"}, source: f{"o": "<opaque>"}, want: f{"o": "1"}, wantBase: f{"o": "1"}},
		{name: "worktree", base: f{".git": "<opaque>"}, sandbox: f{".git": "<opaque>"}, source: f{".git/HEAD": "x"}, want: f{".git": "<opaque>"}, wantBase: f{".git": "<opaque>"}},
		{name: "ignored", base: f{".gitignore": "e", "e": "1"}, sandbox: f{".gitignore": "e", "e": "a"}, source: f{".gitignore": "e", "e": "b"},
			want: f{".gitignore": "e", "e": "a"}, wantBase: f{".gitignore": "e", "e": "1"}, note: "sandbox keeps its own"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := &mergeRig{r.Merger, t}
			r.verify(c, c.source, sure(r.Update(t.Context(), r.sides(c))))
		})
	}
}

func TestGitAttributesSteerAMerge(t *testing.T) {
	const conflict = ""
	r := newMergeRig(t)
	for _, c := range []struct{ attributes, sandbox, source, want string }{
		{"f merge=union", "1\n2\n3\nx\ns\ny", "1\n2\n3\nx\nu\ny", "1\n2\n3\nx\ns\nu\ny"},
		{"f merge=union", "1\n2\n3\ns", "1\n2\n3\nu", "1\n2\n3\ns\nu"},
		{"d/f -merge", "s\n2\n3\n", "1\n2\nu\n", conflict},
		{"* binary", "s\n2\n3\n", "1\n2\nu\n", conflict},
		{"f merge=lfs", "s\n2\n3\n", "1\n2\nu\n", conflict},
		{"/f -merge", "s\n2\n3\n", "1\n2\nu\n", "s\n2\nu\n"},
		{"* text=auto", "s\r\n2\r\n3\r\n", "1\n2\nu\n", "s\r\n2\r\nu\r\n"},
		{"* -text", "s\r\n2\r\n3\r\n", "1\n2\nu\n", conflict},
	} {
		side := func(text string) snapshot.Entry {
			return r.tree(treetest.Files{".gitattributes": c.attributes, "d/f": text})
		}
		out := sure(r.Update(t.Context(), Sides{side("1\n2\n3\n"), side(c.sandbox), side(c.source)}))
		got := conflict
		if len(out.Conflicts) == 0 {
			got = treetest.Read(t, r.Trees, out.Tree)["d/f"]
		}
		if got != c.want {
			t.Errorf("with %q the merge gives %q, want %q", c.attributes, got, c.want)
		}
	}
}

func TestUndoKeepsLaterWork(t *testing.T) {
	type f = treetest.Files
	r := newMergeRig(t)
	undo := func(before, after, present f) Outcome {
		return sure(r.Undo(t.Context(), r.tree(before), r.tree(after), r.tree(present)))
	}
	r.holds("the tree", undo(nil, f{"a": "1"}, f{"a": "1", "b": "2", "c": "3"}).Tree, f{"b": "2", "c": "3"})
	r.said(undo(nil, f{"a": "1"}, f{"a": "2"}), "a", "")
	r.said(undo(f{"o": "1"}, f{"o": "2"}, f{"o": "<opaque>"}), "", "left alone")
	out := undo(f{".gitignore": "m"}, f{".gitignore": "m", "m/a": "1"}, f{".gitignore": "m", "m/a": "1", "m/b": "2"})
	r.said(out, "", "changed again")
	r.holds("the tree", out.Tree, f{".gitignore": "m", "m/a": "1", "m/b": "2"})

	before := r.tree(f{"f": "1\n2\n3\n", "g": "1", "d/x": "1"})
	after := r.tree(f{"f": "u\n2\n3\n", "g": "u", "d": "u"})
	present := r.tree(f{"f": "u\n2\nv\n", "g": "v", "d": "v"})
	r.holds("the base", sure(r.UndoBase(t.Context(), before, after, present)), f{"f": "1\n2\nv\n", "d/x": "1"})
	if sure(r.UndoBase(t.Context(), before, after, after)) != before {
		t.Error("a base that has not moved again did not go back exactly")
	}
}

func TestMergeOfAttributes(t *testing.T) {
	r := newMergeRig(t)
	base := r.change(r.tree(treetest.Files{"d/f": "1"}), "d/f", func(e *snapshot.Entry) { e.Xattrs = e.Xattrs.With("user.old", "1") })
	set := func(path string, perm uint32, name, value string) snapshot.Entry {
		return r.change(base, path, func(e *snapshot.Entry) { e.Perm, e.Xattrs = perm, e.Xattrs.Without("user.old").With(name, value) })
	}
	commit := func(sandbox, source snapshot.Entry, force bool) Outcome {
		return sure(r.Commit(t.Context(), Sides{base, sandbox, source}, CommitOptions{Force: force}))
	}
	out := commit(set("d/f", 0o644, "user.a", "1"), set("d/f", 0o600, "user.b", "2"), false)
	if e := r.at(out.Tree, "d/f"); e.Perm != 0o600 || e.Xattrs != (snapshot.Xattrs{}).With("user.a", "1").With("user.b", "2") {
		t.Errorf("merged to %+v", e)
	}
	for _, path := range []string{"d", "d/f"} {
		r.said(commit(set(path, 0o700, "user.a", "1"), set(path, 0o750, "user.a", "1"), false), path, "")
		r.said(commit(set(path, 0o700, "user.a", "1"), set(path, 0o700, "user.a", "2"), false), path, "")
		sandbox := set(path, 0o700, "user.a", "1")
		if got := r.at(commit(sandbox, set(path, 0o750, "user.a", "2"), true).Tree, path); !got.Same(r.at(sandbox, path)) {
			t.Errorf("forced to %+v", got)
		}
	}
}

func TestHugeFileIsNotReadToMerge(t *testing.T) {
	r := newMergeRig(t)
	huge := func(text string) snapshot.Entry {
		return r.change(r.tree(treetest.Files{"f": text}), "f", func(e *snapshot.Entry) { *e = sure(r.Trees.EditFile(*e, 1<<45, nil)) })
	}
	r.said(sure(r.Update(t.Context(), Sides{huge("1"), huge("2"), huge("3")})), "f", "")
}

func TestWrittenFilesAreStamped(t *testing.T) {
	r := newMergeRig(t)
	base := r.tree(treetest.Files{".gitignore": "*.o", "same": "1", "mode": "1", "d/x": "1"})
	source := r.tree(treetest.Files{".gitignore": "*.o", "same": "1", "mode*": "1", "d/x": "2", "late": "a", "soon": "b", "m.o": "c", "h1": "h", "n/h2": "h"})
	for path, sec := range map[string]int64{"late": 9, "soon": 5, "m.o": 7, "same": 3, "mode": 4} {
		source = r.change(source, path, func(e *snapshot.Entry) { e.Mtime.Sec = sec })
	}
	for _, path := range []string{"h1", "n/h2"} {
		source = r.change(source, path, func(e *snapshot.Entry) { e.Ino, e.Link = 7, 7 })
	}
	tree := sure(r.Update(t.Context(), Sides{base, base, source})).Tree
	late, soon := r.at(tree, "late"), r.at(tree, "soon")
	if soon.Mtime.Std().Before(r.Now) || !late.Mtime.Std().After(soon.Mtime.Std()) || late.Ino == soon.Ino || late.Ctime != snapshot.TimeOf(r.Now) {
		t.Errorf("written files are %+v and %+v", soon, late)
	}
	if r.at(tree, "m.o").Mtime.Sec != 7 || r.at(tree, "mode").Mtime.Sec != 0 || r.at(tree, "same") != r.at(base, "same") {
		t.Error("an ignored file, or one whose bytes stayed, got a new time")
	}
	if d := r.at(tree, "d"); d.Ino != 0 || d.Mtime != snapshot.TimeOf(r.Now) || r.at(tree, "n").Ino == 0 {
		t.Errorf("directories are %+v and %+v", d, r.at(tree, "n"))
	}
	h1, h2 := r.at(tree, "h1"), r.at(tree, "n/h2")
	if h2.Name = h1.Name; h1 != h2 || h1.Link <= 7 {
		t.Errorf("hard links are %+v and %+v", h1, h2)
	}

	edited := source
	for _, path := range []string{"h1", "n/h2"} {
		edited = r.change(edited, path, func(e *snapshot.Entry) { e.Perm = 0o600 })
	}
	mixed := sure(r.TakePaths(t.Context(), source, edited, []string{"h1"}))
	if a, b := r.at(mixed, "h1"), r.at(mixed, "n/h2"); a.Link == b.Link || a.Ino == b.Ino {
		t.Errorf("names that differ are still one file: %+v and %+v", a, b)
	}
}

func TestRestorePaths(t *testing.T) {
	type f = treetest.Files
	r := newMergeRig(t)
	present := r.tree(f{"a": "new", "b": "new", "d": "file", "e/x": "new", "e/o": "<opaque>", "db": "\x002", "db-wal": "w", "r/.git/HEAD": "new"})
	from := r.tree(f{"a": "old", "b": "old", "d/s/f": "old", "d/s/g": "old", "e/o/y": "old", "db": "\x001", "r/.git/HEAD": "old"})
	paths := []string{"a", "d/s/f", "e/o/y", "e", "db", "r"}
	tree := sure(r.RestorePaths(t.Context(), present, from, paths))
	want := f{"a": "old", "b": "new", "d/s/f": "old", "e/o": "<opaque>", "db": "\x001", "r/.git/HEAD": "old"}
	r.holds("the tree", tree, want)
	if a := r.at(tree, "a"); a.Ino == 0 || a.Mtime.Std().Before(r.Now) {
		t.Errorf("a restored file is %+v", a)
	}
	if base := sure(r.TakePaths(t.Context(), present, from, []string{"a", "no/where"})); r.at(base, "a") != r.at(from, "a") {
		t.Error("the base's entry was not taken as it is")
	}
	r.InPlace, want["r/.git/HEAD"] = true, "new"
	r.holds("the tree in place", sure(r.RestorePaths(t.Context(), present, from, paths)), want)

	if _, err := r.RestorePaths(t.Context(), present, from, []string{"a", "no/where"}); !errors.Is(err, ErrNoPath) {
		t.Errorf("restore of a missing path: %v", err)
	}
	if _, err := r.Commit(t.Context(), Sides{from, present, from}, CommitOptions{Paths: []string{"no"}}); !errors.Is(err, ErrNoPath) {
		t.Errorf("commit of a missing path: %v", err)
	}
}

func TestUnresolvedAndUncommitted(t *testing.T) {
	type f = treetest.Files
	r := newMergeRig(t)
	const marked = "<<<<<<< sandbox box\n1\n=======\n2\n>>>>>>> source\n"
	const example = "<<<<<<< HEAD\n1\n=======\n2\n>>>>>>> topic\n" // as in a manual of git
	then := r.tree(f{"fixed": example + marked, "marked": marked, "binary": "\x00", "deleted": marked, "dir/f": "1"})
	now := r.tree(f{"fixed": example + "1\n", "marked": marked + "x", "binary": "\x00", "dir/f": "2"})
	open := sure(Unresolved(t.Context(), r.Trees, then, now, []string{"fixed", "marked", "binary", "deleted", "dir", "absent"}))
	if want := []string{"marked", "binary", "dir", "absent"}; !slices.Equal(open, want) {
		t.Errorf("unresolved: %q, want %q", open, want)
	}
	base := r.tree(f{".gitignore": "*.o", "env.o": "1", "gone/f": "1", "o": "<opaque>"})
	sandbox := r.tree(f{".gitignore": "*.o", "env.o": "2", "d/new.o": "1", "empty/": "", "n/f": "1", "s": "<special>", "o": "<opaque>"})
	if got, want := sure(Uncommitted(t.Context(), r.Trees, base, sandbox)), []string{"empty", "env.o", "gone", "n/f"}; !slices.Equal(got, want) {
		t.Errorf("uncommitted: %q, want %q", got, want)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, errUpdate := r.Update(ctx, Sides{base, base, sandbox})
	_, errRestore := r.RestorePaths(ctx, base, sandbox, []string{"n"})
	_, errOpen := Unresolved(ctx, r.Trees, then, now, open)
	for _, err := range []error{errUpdate, errRestore, errOpen} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("after cancelling: %v", err)
		}
	}
}
