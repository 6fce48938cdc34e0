package blame

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

// project is a few files whose lines are all unique, under random edits.
type project struct {
	random *rand.Rand
	files  map[string][]string
	past   []map[string][]string
	serial int
}

func (p *project) newLines(n int) (lines []string) {
	for range n {
		p.serial++
		lines = append(lines, fmt.Sprintf("line %d %x\n", p.serial, p.random.Uint64()))
	}
	return lines
}

func (p *project) newPath() string {
	p.serial++
	return fmt.Sprintf("%sf%d", []string{"", "a/", "a/b/", "c/"}[p.random.IntN(4)], p.serial)
}

// edit replaces up to two lines by up to three.
func (p *project) edit(path string) {
	lines := p.files[path]
	from := p.random.IntN(len(lines) + 1)
	to := min(len(lines), from+p.random.IntN(3))
	p.files[path] = slices.Concat(lines[:from], p.newLines(p.random.IntN(4)), lines[to:])
}

func (p *project) change() {
	p.past = append(p.past, maps.Clone(p.files))
	paths := slices.Sorted(maps.Keys(p.files))
	path := paths[p.random.IntN(len(paths))]
	switch n := p.random.IntN(40); {
	case n < 4:
		renamed := p.newPath()
		p.files[renamed] = p.files[path]
		delete(p.files, path)
		if n < 2 {
			p.edit(renamed)
		}
	case n == 4:
		p.files[p.newPath()] = p.newLines(40)
	case n == 5 && len(paths) > 2:
		delete(p.files, path)
	case n == 6:
		p.files = maps.Clone(p.past[max(0, len(p.past)-1-p.random.IntN(5))])
	case n < 20:
		for range 1 + p.random.IntN(3) {
			p.edit(path)
		}
	}
}

// record adds the files to a history, and to a stream for git fast-import.
func (p *project) record(t *testing.T, trees *snapshot.Store, parent *snapshot.Checkpoint, commits *strings.Builder) *snapshot.Checkpoint {
	files := treetest.Files{}
	for path, lines := range p.files {
		files[path] = strings.Join(lines, "")
	}
	tree := treetest.Build(t, trees, files)
	c, err := trees.Append(parent, snapshot.Checkpoint{Tree: tree, Base: tree})
	disktest.Must(t, err)
	fmt.Fprintf(commits, "commit refs/heads/history\ncommitter t <t@t> %d +0000\ndata <<END\n%[1]d\nEND\ndeleteall\n", c.Number)
	for path, content := range files {
		fmt.Fprintf(commits, "M 100644 inline %s\ndata %d\n%s\n", path, len(content), content)
	}
	return c
}

// gitBlame returns the checkpoint and the path then of each line, as git has them.
func gitBlame(t *testing.T, dir, rev, path string) (origins []string) {
	var number string
	for line := range strings.Lines(treetest.Git(t, dir, "blame", "--line-porcelain", rev, "--", path)) {
		switch key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); key {
		case "summary":
			number = value
		case "filename":
			origins = append(origins, number+" "+value)
		}
	}
	return origins
}

func TestAgreesWithGitBlame(t *testing.T) {
	// The last history takes the scanner several stretches.
	for seed, length := range []int{60, 60, 60, 60, 60, 60, 150, 150, 2*stretchLength + 100} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			trees := snapshot.NewStore(castest.Open(t))
			p := &project{random: rand.New(rand.NewPCG(uint64(seed), 1)), files: map[string][]string{}}
			for range 3 {
				p.files[p.newPath()] = p.newLines(40)
			}
			var commits strings.Builder
			head := p.record(t, trees, nil, &commits)
			for range length {
				p.change()
				head = p.record(t, trees, head, &commits)
			}
			dir := t.TempDir()
			treetest.Git(t, dir, "init", "-q")
			importing := exec.Command("git", "--git-dir", dir+"/.git", "fast-import", "--quiet")
			importing.Stdin, importing.Stderr = strings.NewReader(commits.String()), os.Stderr
			disktest.Must(t, importing.Run())

			states := append(slices.Clone(p.past), p.files)
			for _, number := range []int{length, p.random.IntN(length)} {
				last, err := trees.Ancestor(head, number)
				disktest.Must(t, err)
				for path, text := range states[number] {
					found, err := File(t.Context(), Request{
						Trees: trees, Last: last, Tree: last.Tree, Path: path, Pruned: func(*snapshot.Checkpoint) bool { return false },
					})
					disktest.Must(t, err)
					var got []string
					for i, line := range found.Lines {
						if string(line.Text)+"\n" != text[i] || line.Line != i+1 {
							t.Fatalf("%d:%s has %+v for line %d, %q", number, path, line, i+1, text[i])
						}
						got = append(got, fmt.Sprint(*line.Checkpoint, " ", cmp.Or(string(line.OldPath), path)))
					}
					if want := gitBlame(t, dir, fmt.Sprint("history~", length-number), path); !slices.Equal(got, want) {
						t.Errorf("%d:%s:\ngot  %q\nwant %q", number, path, got, want)
					}
				}
			}
		})
	}
}
