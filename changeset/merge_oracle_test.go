package changeset

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
)

// Both sides make random commits. An update must then give the files that "git merge"
// gives, and a clean status, or both must find a conflict.
func TestUpdateAgreesWithGitMerge(t *testing.T) {
	for i, git := range []string{"system", "files", "reftable"} {
		t.Run(git, func(t *testing.T) {
			if git != "system" {
				withCurrentGit(t, git)
			}
			for seed := range mergeSeeds() / 30 {
				t.Run(fmt.Sprint(seed), func(t *testing.T) { mergeAgainstGit(t, rand.New(rand.NewPCG(seed, uint64(i)))) })
			}
		})
	}
}

func mergeAgainstGit(t *testing.T, dice *rand.Rand) {
	a := &randomAuthor{dice: dice}
	setup := `printf '*.log merge=union\n*.lock -merge\n' >.gitattributes; git rm -q f g h; mkdir -p a/b/c d e`
	for _, name := range []string{"1", "2.log", "a/3", "a/4.lock", "a/b/5", "a/b/6", "a/b/c/7", "d/8", "d/9.log", "e/10"} {
		setup += "\n" + a.newFile(name)
	}
	r := newGitRig(t, setup+"\ngit add .; git commit -qm files")
	for round := range 3 {
		var scripts string
		for _, side := range []string{"source", "box"} {
			script := a.commits(r.workingFiles(side))
			r.sh(side, script)
			scripts += fmt.Sprintf("\nin %s:\n%s", side, script)
		}
		said := r.sh("", "rm -rf oracle; cp -a box oracle; cd oracle; git fetch -q ../source main; git merge --no-edit FETCH_HEAD || true")
		out := r.update()
		conflicted := strings.Contains(said, "Automatic merge failed")
		if conflicted != (len(out.Conflicts) > 0) {
			t.Fatalf("in round %d the conflicts are %q, but git said\n%s%s", round, out.Conflicts, said, scripts)
		}
		if conflicted {
			t.Logf("round %d: both conflict", round)
			return
		}
		t.Logf("round %d: clean, with %d notes", round, len(out.Notes))
		if got, want := r.workingFiles("box"), r.workingFiles("oracle"); !maps.Equal(got, want) {
			t.Fatalf("in round %d the files are\n%q\nbut git gives\n%q%s", round, got, want, scripts)
		}
		r.prints("box", "git status --short", "")
		r.said(r.commit(false), "", "")
		r.prints("source", "git status --short", "")
	}
}

// workingFiles leaves out git's own files and empty directories.
func (r *gitRig) workingFiles(dir string) treetest.Files {
	files := treetest.Read(r.t, r.Trees, r.read(dir))
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasPrefix(name, ".git") || strings.HasSuffix(name, "/") })
	return files
}

// randomAuthor writes scripts that make commits. No line or name comes twice.
type randomAuthor struct {
	dice *rand.Rand
	used int
}

func (a *randomAuthor) word() string {
	a.used++
	return fmt.Sprintf("w%03d", a.used)
}

func (a *randomAuthor) newFile(name string) string {
	return fmt.Sprintf("seq -f '%s-%%g' 20 >%s", a.word(), name)
}

func (a *randomAuthor) commits(files treetest.Files) string {
	names := slices.Sorted(maps.Keys(files))
	var script strings.Builder
	for range 1 + a.dice.IntN(2) {
		for range 1 + a.dice.IntN(3) {
			script.WriteString(a.change(&names) + "\n")
		}
		script.WriteString("git add -A; git commit -q --allow-empty -m " + a.word() + "\n")
	}
	return script.String()
}

// change returns a command that changes the files, and brings their names up to date.
func (a *randomAuthor) change(names *[]string) string {
	i := a.dice.IntN(len(*names))
	name, elsewhere := (*names)[i], path.Dir((*names)[a.dice.IntN(len(*names))])
	edit := func(name string) string { return fmt.Sprintf("line %s %d %s", name, 1+a.dice.IntN(20), a.word()) }
	switch kind := a.dice.IntN(16); {
	case kind < 2:
		to := path.Join(elsewhere, a.word()+path.Ext(name))
		(*names)[i] = to
		return "mv " + name + " " + to + "; " + []string{"true", edit(to)}[kind]
	case kind < 5 && path.Dir(name) != ".":
		from, to := path.Dir(name), a.word()
		if kind == 2 {
			from, _, _ = strings.Cut(from, "/")
		}
		if kind == 3 && !strings.HasPrefix(elsewhere+"/", from+"/") {
			to = path.Join(elsewhere, to)
		}
		for i, name := range *names {
			if rest, ok := strings.CutPrefix(name, from+"/"); ok {
				(*names)[i] = to + "/" + rest
			}
		}
		return "mv " + from + " " + to
	case kind == 5:
		*names = append(*names, path.Join(elsewhere, a.word()))
		return a.newFile((*names)[len(*names)-1])
	case kind == 6 && len(*names) > 5:
		*names = slices.Delete(*names, i, i+1)
		return "rm " + name
	case kind == 7:
		return "echo " + a.word() + " >>" + name
	}
	return edit(name)
}
