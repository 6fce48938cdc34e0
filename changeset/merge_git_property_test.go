package changeset

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Both sides do git work on files of their own, over several rounds of update
// and commit. In the end git must see in the source exactly what each one did.
func TestGitWorkOnBothSidesIsAllKept(t *testing.T) { inBothFormats(t, testGitWorkIsAllKept) }

func testGitWorkIsAllKept(t *testing.T) {
	for seed := range mergeSeeds() / 50 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, dice := newGitRig(t, ""), rand.New(rand.NewPCG(seed, 3))
			commits, status, stashes, branches := []string{"first"}, []string{}, []string{}, []string{"main"}
			for n := range 14 {
				side, name := []string{"source", "box"}[dice.IntN(2)], fmt.Sprintf("n%02d", n)
				switch dice.IntN(9) {
				case 0, 1:
					r.sh(side, "save "+name)
					commits = append(commits, name)
				case 2:
					r.sh(side, fmt.Sprintf("echo %[1]s >%[1]s; git add %[1]s", name))
					status = append(status, "A  "+name)
				case 3:
					r.sh(side, "echo >"+name)
					status = append(status, "?? "+name)
				case 4:
					r.sh(side, fmt.Sprintf("git stash store -m %[1]s $(echo %[1]s >h; git stash create); git checkout -q h", name))
					stashes = append(stashes, name)
				case 5:
					r.sh(side, "git branch "+name)
					branches = append(branches, name)
				case 6:
					r.sh(side, "git gc -q --prune=now")
				case 7:
					r.update()
				case 8:
					r.commit(false)
				}
			}
			r.update()
			r.said(r.commit(false), "", "")
			for script, want := range map[string][]string{
				"git log --no-merges --format=%s":        commits,
				"git status --short":                     status,
				"git stash list --format=%gs":            stashes,
				"git branch --format='%(refname:short)'": branches,
			} {
				slices.Sort(want)
				r.prints("source", script+" | LC_ALL=C sort", strings.Join(want, "\n"))
			}
			if left := sure(Uncommitted(t.Context(), r.Trees, r.base, r.read("box"))); len(left) > 0 {
				t.Errorf("still uncommitted: %q", left)
			}
		})
	}
}
