package choosing

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// Git is the oracle here. "git apply" of the chosen hunks gives the next base, and
// "git merge" of that with the user's edits gives the source, or a conflict.
func TestCommittingHunksIsApplyingThem(t *testing.T) {
	t.Parallel()
	testenv.EachSeed(t, 8, func(t *testing.T, rng *rand.Rand) {
		p := newProject(t, rng)
		p.userEdits()
		source, sandbox := p.list(p.Source), p.list(p.Mount)
		split := p.splitHunks()
		p.gitApply(split.chosen)
		base := p.list(p.oracle)
		merge := p.git("git add -A; git commit -qm hunks; git -c merge.directoryRenames=false merge -q -m both user")

		commit := p.Try("snapfs", append([]string{"commit"}, split.flags()...)...)
		p.mustMatch("the sandbox", p.Mount, sandbox)
		if strings.Contains(merge.Stdout, "CONFLICT") {
			t.Log("git finds a conflict")
			if commit.Code != 3 {
				t.Fatalf("want a conflict as in git, got %+v\n%s", commit, merge.Stdout)
			}
			p.mustMatch("the source after a conflict", p.Source, source)
			return
		}
		if merge.Code != 0 || commit.Code != 0 {
			t.Fatalf("git: %+v\nsnapfs: %+v", merge, commit)
		}
		p.mustMatch("the source", p.Source, p.list(p.oracle))
		p.Snapfs("export", "base", p.Root+"/base")
		p.mustMatch("the base", p.Root+"/base", base)
		p.mustRemain(split)

		p.Snapfs("undo", strconv.Itoa(clitest.JSON[api.Shown](p.World, "show").Number))
		p.mustMatch("the source after an undo", p.Source, source)
	})
}

func TestDroppingHunksLeavesTheOthersApplied(t *testing.T) {
	t.Parallel()
	testenv.EachSeed(t, 6, func(t *testing.T, rng *rand.Rand) {
		p := newProject(t, rng)
		p.userEdits()
		source, sandbox := p.list(p.Source), p.list(p.Mount)
		split := p.splitHunks()
		p.gitApply(split.others)

		dropped := clitest.JSON[api.Outcome](p.World, append([]string{"rollback"}, split.flags()...)...)
		p.mustMatch("the sandbox", p.Mount, p.list(p.oracle))
		p.mustMatch("the source", p.Source, source)
		p.mustRemain(split)

		p.Snapfs("restore", strconv.Itoa(dropped.Previous))
		p.mustMatch("the sandbox after going back", p.Mount, sandbox)

		// With all of the hunks, git arrives at the sandbox.
		p.mustGit("git add -A; git reset -q --hard")
		p.gitApply(split.all)
		p.mustMatch("the sandbox, beside all hunks applied", p.Mount, p.list(p.oracle))
	})
}

// project is a source, a sandbox with random changes, and a git checkout of the base.
type project struct {
	*clitest.World
	t      *testing.T
	rng    *rand.Rand
	oracle string
	// texts are the files in which no line comes twice.
	texts []string
	lines int
}

// repeats is a file of few different lines, where a diff can be cut in many ways.
const repeats = "repeats"

func newProject(t *testing.T, rng *rand.Rand) *project {
	t.Helper()
	w := clitest.New(t)
	p := &project{World: w, t: t, rng: rng, oracle: w.Root + "/oracle", texts: []string{"a", "with space", "d/b", "d/e/c", "f/g"}}
	for _, name := range append(p.texts, repeats) {
		p.write(w.Source, name, p.someLines(name, 40+rng.IntN(60)))
	}
	p.write(w.Source, "binary", []string{"\x00old"})
	w.Sh("cp -a $P oracle")
	p.mustGit("git init -q; git add -A; git commit -qm base")
	w.Snapfs("mount", w.Source, w.Mount)
	p.World = w.In(w.Mount)

	p.edit(w.Mount, repeats, 6)
	for i, name := range p.texts {
		p.edit(w.Mount, name, rng.IntN(6))
		file := filepath.Join(w.Mount, name)
		if rng.IntN(4) == 0 {
			disktest.Must(t, os.Chmod(file, 0o755))
		}
		switch rng.IntN(6) {
		case 0:
			disktest.Must(t, os.Remove(file))
		case 1:
			disktest.Must(t, os.MkdirAll(w.Mount+"/moved", 0o755))
			disktest.Must(t, os.Rename(file, w.Mount+"/moved/"+path.Base(name)))
		case 2:
			p.write(w.Mount, fmt.Sprint("new/deep/n", i), p.someLines("", rng.IntN(4)))
		}
	}
	p.write(w.Mount, "binary", []string{"\x00new"})
	p.Sh("find . -type d -empty -delete") // Git knows no empty directories.
	return p
}

func (p *project) someLines(name string, n int) (lines []string) {
	for range n {
		p.lines++
		switch name {
		case repeats:
			lines = append(lines, []string{"x\n", "y\n", "\n"}[p.rng.IntN(3)])
		case "d/b":
			lines = append(lines, fmt.Sprintf("line %d\r\n", p.lines))
		case "f/g":
			lines = append(lines, fmt.Sprintf("line %d in Latin-1: \xe9\n", p.lines))
		default:
			lines = append(lines, fmt.Sprintf("line %d\n", p.lines))
		}
	}
	return lines
}

// write writes lines, the last of which sometimes loses its newline.
func (p *project) write(dir, name string, lines []string) {
	text := strings.Join(lines, "")
	if p.rng.IntN(4) == 0 {
		text = strings.TrimSuffix(text, "\n")
	}
	file := filepath.Join(dir, name)
	disktest.Must(p.t, os.MkdirAll(filepath.Dir(file), 0o755))
	disktest.Must(p.t, os.WriteFile(file, []byte(text), 0o644))
}

// edit adds, deletes or replaces lines at n places.
func (p *project) edit(dir, name string, n int) {
	data, err := os.ReadFile(filepath.Join(dir, name))
	disktest.Must(p.t, err)
	lines := slices.Collect(strings.Lines(strings.TrimSuffix(string(data), "\n") + "\n"))
	for range n {
		at := p.rng.IntN(len(lines) + 1)
		lines = slices.Replace(lines, at, min(at+p.rng.IntN(3), len(lines)), p.someLines(name, p.rng.IntN(3))...)
	}
	p.write(dir, name, lines)
}

// userEdits changes the source, and gives the oracle the same on the branch "user".
func (p *project) userEdits() {
	for range 2 {
		p.edit(p.Source, p.texts[p.rng.IntN(len(p.texts))], 1)
	}
	p.write(p.Source, "mine", p.someLines("", 2))
	p.mustGit("git checkout -qb user; cp -a $P/. .; git add -A; git commit -qm user; git checkout -q main")
}

func (p *project) git(script string) clitest.Result {
	return p.In(p.oracle).With("GIT_DIR="+p.Root+"/git", "GIT_WORK_TREE="+p.oracle).Try("bash", "-ec", script)
}

func (p *project) mustGit(script string) {
	p.t.Helper()
	if r := p.git(script); r.Code != 0 {
		p.t.Fatalf("%s: %+v", script, r)
	}
}

var hunkStarts = regexp.MustCompile(`(?m)^@@ -(\d+)(,\d+)? \+\d+`)

// gitApply applies hunks one by one and from the last, so that each finds its lines,
// and its file, where the base has them.
func (p *project) gitApply(hunks []fileHunk) {
	p.t.Helper()
	var script strings.Builder
	for i, h := range slices.Backward(hunks) {
		patch := string(h.Patch)
		if h.Kind == api.HunkLines {
			// Git starts to search at the new line number, which counts on all earlier hunks.
			patch = hunkStarts.ReplaceAllString(patch, "@@ -$1$2 +$1")
		}
		file := fmt.Sprint(p.Outside, "/", i, ".patch")
		disktest.Must(p.t, os.WriteFile(file, []byte(patch), 0o644))
		fmt.Fprintf(&script, "git apply --whitespace=nowarn %s\n", file)
	}
	p.mustGit(script.String())
}

// fileHunk is a hunk with the last name of its file, which a rename here keeps.
type fileHunk struct {
	api.Hunk
	file string
}

// split is the uncommitted hunks, some in their parts, sorted at random into two lists.
type split struct {
	all, chosen, others []fileHunk
	// untouched are those of others that are whole hunks.
	untouched []fileHunk
}

func (s split) flags() (flags []string) {
	for _, h := range s.chosen {
		flags = append(flags, "--hunk", h.ID)
	}
	return flags
}

func (p *project) hunks() (hunks []fileHunk) {
	for _, c := range clitest.JSON[[]api.Change](p.World, "diff", "--hunks") {
		for _, h := range c.Hunks {
			hunks = append(hunks, fileHunk{h, path.Base(c.Path)})
		}
	}
	return hunks
}

func (p *project) splitHunks() (s split) {
	for _, whole := range p.hunks() {
		pieces := []api.Hunk{whole.Hunk}
		if len(whole.Parts) > 0 && p.rng.IntN(2) == 0 {
			pieces = whole.Parts
		}
		for _, piece := range pieces {
			h := fileHunk{piece, whole.file}
			s.all = append(s.all, h)
			if p.rng.IntN(2) == 0 || len(s.chosen) == 0 {
				s.chosen = append(s.chosen, h)
				continue
			}
			s.others = append(s.others, h)
			if len(pieces) == 1 {
				s.untouched = append(s.untouched, h)
			}
		}
	}
	return s
}

// mustRemain checks that just the hunks which were not chosen are uncommitted, with their ids.
func (p *project) mustRemain(s split) {
	p.t.Helper()
	now := p.hunks()
	if got, want := changedLines(now), changedLines(s.others); !slices.Equal(got, want) {
		p.t.Errorf("uncommitted are\n%q\nwant\n%q", got, want)
	}
	for _, h := range s.untouched {
		// An id comes from the path too, so it goes with a rename that is dropped.
		moved := slices.ContainsFunc(s.chosen, func(c fileHunk) bool { return c.file == h.file && c.Kind == api.HunkRename })
		if !moved && h.file != repeats && !slices.ContainsFunc(now, func(n fileHunk) bool { return n.ID == h.ID }) {
			p.t.Errorf("this hunk has lost its id:\n%s", h.Patch)
		}
	}
}

// changedLines lists what hunks do, however they are cut.
func changedLines(hunks []fileHunk) (lines []string) {
	for _, h := range hunks {
		if h.Kind != api.HunkLines {
			lines = append(lines, h.file+": "+h.Kind)
			continue
		}
		_, body, _ := strings.Cut(string(h.Patch), "\n@@")
		for line := range strings.Lines(body) {
			if h.file != repeats && (line[0] == '+' || line[0] == '-') {
				lines = append(lines, h.file+": "+line)
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func (p *project) list(dir string) disktest.Listing { return disktest.List(p.t, dir, 0) }

func (p *project) mustMatch(what, dir string, want disktest.Listing) {
	p.t.Helper()
	if diff := p.list(dir).Diff(want); diff != "" {
		p.t.Fatalf("%s:\n%s", what, diff)
	}
}
