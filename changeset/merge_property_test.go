package changeset

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

// mergeSeeds is how many seeds a property test tries; SNAPFS_MERGE_SEEDS asks for more.
func mergeSeeds() uint64 {
	return sure(strconv.ParseUint(cmp.Or(os.Getenv("SNAPFS_MERGE_SEEDS"), "150"), 10, 64))
}

func TestCommitIntoUntouchedSourceAndItsUndo(t *testing.T) {
	r := newMergeRig(t)
	for seed := range mergeSeeds() {
		dice := rand.New(rand.NewPCG(seed, 1))
		var fill func(files treetest.Files, dir string) treetest.Files
		fill = func(files treetest.Files, dir string) treetest.Files {
			for _, name := range []string{"a", "a-wal", "m"} {
				switch path := dir + name; dice.IntN(7) {
				case 0, 1:
					files[path] = []string{"", "1\n", "\x002"}[dice.IntN(3)]
				case 2:
					files[path+"*"] = "1\n"
				case 3:
					files[path] = "-> x"
				case 4, 5:
					if files[path+"/"] = ""; strings.Count(dir, "/") < 2 {
						fill(files, path+"/")
					}
				}
			}
			return files
		}
		old, files := fill(treetest.Files{".gitignore": "m"}, ""), fill(treetest.Files{".gitignore": "m"}, "")
		source := r.tree(old)
		out := sure(r.Commit(t.Context(), Sides{source, r.tree(files), source}, CommitOptions{}))
		r.said(out, "", "")
		r.holds("the source", out.Tree, files)
		undone := sure(r.Undo(t.Context(), source, out.Tree, out.Tree))
		r.said(undone, "", "")
		if r.holds("the source after undo", undone.Tree, old); t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

// modelPoint is a checkpoint, with all that the rules for the base need.
type modelPoint struct {
	kind       string
	tree, base snapshot.Entry
	// open holds the unresolved conflicts, each with the tree of its update.
	open          map[string]snapshot.Entry
	before, after snapshot.Entry // the source, around a commit
}

// mergeModel drives sandboxes of one source as an engine would. The user marks
// every edit with a unique word, and the agent leaves alone the marks it can see.
type mergeModel struct {
	*mergeRig
	dice   *rand.Rand
	source snapshot.Entry
	boxes  [][]modelPoint
	trace  []string
	// uncommitted holds the sandbox's words after a commit by path, which may have
	// landed only the old name of a renamed file.
	uncommitted []string
}

func TestNoEditOfTheUserIsLost(t *testing.T) {
	r := newMergeRig(t)
	for seed := range mergeSeeds() {
		m := &mergeModel{mergeRig: r, dice: rand.New(rand.NewPCG(seed, 2))}
		m.source = r.tree(treetest.Files{".gitignore": "m/", "a": modelText, "d/b": modelText, "m/c": modelText, "bin": "\x00"})
		m.boxes = [][]modelPoint{{{kind: "create", tree: m.source, base: m.source}}}
		for range 60 {
			if m.dice.IntN(5) == 0 {
				m.source = m.edit(m.source, "USER")
				continue
			}
			marks := m.words(m.source)
			m.uncommitted = nil
			m.act(m.dice.IntN(len(m.boxes)))
			now := append(m.words(m.source), m.uncommitted...)
			for _, word := range marks {
				if strings.HasPrefix(word, "USER") && !slices.Contains(now, word) {
					t.Fatalf("seed %d lost %s:\n%s", seed, word, strings.Join(m.trace, "\n"))
				}
			}
		}
	}
}

const modelText = "1\n-\n2\n--\n3\n"

func (m *mergeModel) words(root snapshot.Entry) (words []string) {
	for _, text := range treetest.Read(m.t, m.Trees, root) {
		words = append(words, strings.Fields(text)...)
	}
	return words
}

func (m *mergeModel) path() string {
	return []string{"a", "a", "d/b", "d/e", "d", "m/c", "m/f", "bin"}[m.dice.IntN(8)]
}

// edit writes a line of a file, or deletes or renames one.
func (m *mergeModel) edit(root snapshot.Entry, who string) snapshot.Entry {
	files, path := treetest.Read(m.t, m.Trees, root), m.path()
	word := fmt.Sprint(who, len(m.trace))
	guarded := func(text string) bool { return who != "USER" && strings.Contains(text, "USER") }
	lines := strings.SplitAfter(cmp.Or(files[path], modelText), "\n")
	switch line, to := m.dice.IntN(3)*2, m.path(); {
	case m.dice.IntN(4) == 0:
		if guarded(files[path]) {
			return root
		}
		if _, taken := files[to]; !taken && files[path] != "" {
			files[to], word = files[path], "rename to "+to
		}
		delete(files, path)
	case path == "bin" && !guarded(files[path]):
		files[path] = "\x00 " + word
	case line < len(lines) && !guarded(lines[line]) && !strings.Contains(files[path], "<<<"):
		lines[line] = word + "\n"
		files[path] = strings.Join(lines, "")
	}
	maps.DeleteFunc(files, func(path, _ string) bool { return strings.HasSuffix(path, "/") })
	if _, isFile := files["d"]; isFile && files["d/b"]+files["d/e"] != "" {
		return root
	}
	m.trace = append(m.trace, fmt.Sprintf("%s: %s %s: %q", who, path, word, files))
	return m.tree(files)
}

func (m *mergeModel) act(box int) {
	ctx, history := m.t.Context(), m.boxes[box]
	last, n := history[len(history)-1], m.dice.IntN(len(history))
	next := modelPoint{tree: last.tree, base: last.base, open: map[string]snapshot.Entry{}}
	maps.Copy(next.open, last.open)
	var paths []string
	if m.dice.IntN(3) == 0 {
		paths = []string{m.path()}
	}
	switch next.kind = []string{"step", "step", "step", "commit", "commit", "update", "update", "resolve", "restore", "undo", "undo", "fork"}[m.dice.IntN(12)]; next.kind {
	case "step":
		next.tree = m.edit(last.tree, "agent")
	case "fork":
		if len(m.boxes) < 2 {
			m.boxes = append(m.boxes, []modelPoint{{kind: "create", tree: history[n].tree, base: history[n].base, open: history[n].open}})
			m.trace = append(m.trace, fmt.Sprint("fork at ", n))
		}
		return
	case "commit":
		out, err := m.Commit(ctx, Sides{last.base, last.tree, m.source}, CommitOptions{Paths: paths})
		if err != nil || len(out.Conflicts)+len(last.open) > 0 {
			return
		}
		if paths != nil {
			m.uncommitted = m.words(last.tree)
		}
		next.before, next.after, next.base, m.source = m.source, out.Tree, out.Base, out.Tree
	case "update":
		if len(last.open) > 0 {
			return // The engine refuses it too.
		}
		out := sure(m.Update(ctx, Sides{last.base, last.tree, m.source}))
		next.tree, next.base = out.Tree, out.Base
		for _, c := range out.Conflicts {
			next.open[c.Path] = out.Tree
		}
	case "resolve":
		paths = slices.Sorted(maps.Keys(last.open))
		next.tree = sure(m.TakePaths(ctx, last.tree, last.base, paths))
		// The side that was given up may have been a renamed file, with the user's marks.
		kept := m.words(next.tree)
		dropped := func(word string) bool { return strings.HasPrefix(word, "USER") && !slices.Contains(kept, word) }
		if len(paths) > 0 && slices.ContainsFunc(m.words(last.base), dropped) {
			next.tree = last.base
		}
	case "restore":
		m.restore(&next, history[n:], paths)
	case "undo":
		if n == 0 || !m.undo(&next, history[n-1], history[n]) {
			return
		}
	}
	m.settle(&next)
	m.boxes[box] = append(history, next)
	m.trace = append(m.trace, fmt.Sprintf("box %d #%d: %s %d %q open %q\n\ttree %q\n\tbase %q", box, len(history), next.kind, n, paths,
		slices.Sorted(maps.Keys(next.open)), treetest.Read(m.t, m.Trees, next.tree), treetest.Read(m.t, m.Trees, next.base)))
}

// settle drops the conflicts that the agent has answered by taking the source's side.
func (m *mergeModel) settle(p *modelPoint) {
	maps.DeleteFunc(p.open, func(path string, _ snapshot.Entry) bool { return !sure(changedAt(m.Trees, p.base, p.tree, path)) })
}

func (m *mergeModel) restore(next *modelPoint, since []modelPoint, paths []string) {
	rev, onlyCommits := since[0], true
	for i, p := range since[1:] {
		onlyCommits = onlyCommits && (p.kind == "commit" || p.base == since[i].base)
	}
	if paths == nil {
		paths = []string{""}
	}
	tree, err := m.RestorePaths(m.t.Context(), next.tree, rev.tree, paths)
	if err != nil {
		return
	}
	if !onlyCommits {
		next.base = sure(m.RestoreBase(m.t.Context(), Sides{Base: next.base, Sandbox: next.tree}, Sides{Base: rev.base, Sandbox: rev.tree}, paths))
	}
	next.tree = tree
	maps.Copy(next.open, rev.open)
}

func (m *mergeModel) undo(next *modelPoint, before, after modelPoint) bool {
	target, from, to := &next.tree, before.tree, after.tree
	if after.kind == "commit" {
		target, from, to = &m.source, after.before, after.after
	}
	out := sure(m.Undo(m.t.Context(), from, to, *target))
	if len(out.Conflicts) > 0 {
		return false
	}
	*target, next.base = out.Tree, sure(m.UndoBase(m.t.Context(), before.base, after.base, next.base, out.Left...))
	if after.kind != "commit" {
		from, to := Sides{Base: before.base, Sandbox: before.tree}, Sides{Base: after.base, Sandbox: after.tree}
		next.base = sure(m.UndoRenamedInBase(m.t.Context(), from, to, next.base))
	}
	maps.Copy(next.open, before.open)
	return true
}
