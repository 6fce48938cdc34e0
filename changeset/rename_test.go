package changeset

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func renameText(name string, from, to int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&text, "%s, line %04d\n", name, i)
	}
	return text.String()
}

func TestRenames(t *testing.T) {
	type files = treetest.Files
	r := newDiffRig(t)
	text := renameText("x", 0, 100)
	oneLine := strings.ReplaceAll(text, "\n", " ")
	for _, c := range []struct {
		from, to files
		want     string
	}{
		{files{"a": "1", "l": "-> t"}, files{"b*": "1", "m": "-> t"}, "R a b, R l m"},
		{files{"a": "", "l": "-> t"}, files{"b": "", "m": "t"}, "D a, A b, D l, A m"},
		{files{"a/x": "1", "a/y": "1"}, files{"b/y": "1", "c/x": "1", "d": "1"}, "R a/y b/y, R a/x c/x, A d"},
		{files{"a": text}, files{"b": renameText("x", 40, 140)}, "R a b"},
		{files{"a": text}, files{"b": renameText("x", 60, 160)}, "D a, A b"},
		{files{"a": text}, files{"b": renameText("x", 0, 300)}, "D a, A b"},
		{files{"a": text}, files{"b": strings.ReplaceAll(text, "\n", "\r\n")}, "R a b"},
		{files{"a": oneLine}, files{"b": oneLine + "more"}, "R a b"},
		{files{"a": text}, files{"b": renameText("x", 20, 120), "c": renameText("x", 5, 105)}, "A b, R a c"},
		{files{"a": text}, files{"b": text + "1", "c/a": text + "2"}, "A b, R a c/a"},
		{files{".gitignore": "*.o\n", "a": "1", "b": "2", "c.o": "3", "d": text}, files{".gitignore": "*.o\n", "a.o": "1", ".git/b": "2", "e.o": "3", "d.o": text + "1"},
			"A .git/b, D a, A a.o !, D b, D d, A d.o !, R c.o e.o !"},
		{files{".git/hooks/pre-push": "1"}, files{".git/x": "1"}, "D .git/hooks/pre-push, A .git/x"},
	} {
		r.expect(r.build(c.from), r.build(c.to), DiffOptions{}, c.want)
	}
	r.expect(r.build(files{"a": "1"}), r.build(files{"b": "1"}), DiffOptions{NoRenames: true}, "D a, A b")

	ino := func(e *snapshot.Entry) { e.Ino = 7 }
	r.expect(r.with(r.build(files{"a/x": "1", "y": "1"}), "y", ino), r.with(r.build(files{"x": "1"}), "x", ino), DiffOptions{}, "D a/x, R y x")
}

func TestRenamesOfManyAlikeFiles(t *testing.T) {
	const n = 1000
	r := newDiffRig(t)
	from, to, licence := treetest.Files{}, treetest.Files{}, renameText("licence", 0, 30)
	for i := range n {
		own := renameText(fmt.Sprint(i), 0, 5)
		from[fmt.Sprint("old/a", i)], to[fmt.Sprint("new/b", i)] = licence+own, licence+own+"edited\n"
	}
	changes := r.diff(r.build(from), r.build(to), DiffOptions{})
	for _, c := range changes {
		if c.OldPath != strings.Replace(c.Path, "new/b", "old/a", 1) || c.similarity < 95 || c.similarity == 100 {
			t.Fatalf("%s from %q, %d%% alike", c.Path, c.OldPath, c.similarity)
		}
	}
	if len(changes) != n {
		t.Errorf("%d changes", len(changes))
	}
}
