package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs"
	"github.com/snapfs-go/snapfs/internal/git/gitquote"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/strategy"
)

const (
	// One in blameEvery checkpoints changes the file that is blamed.
	blameEvery = 50
	blameLines = 1000
)

// blame gives snapfs and git the same history, in which each checkpoint changes one file.
func (l *lab) blame(ctx context.Context) error {
	repository, err := l.repository(ctx, l.project)
	if err != nil {
		return err
	}
	s, paths := l.newStore(), l.project.regular()
	h := blameHistory{paths: paths, path: paths[len(paths)/2] + ".blamed", random: rand.New(rand.NewPCG(5, 5))}
	if err := l.recordHistory(ctx, s.dir, &h); err != nil {
		return err
	}
	git := l.in(repository)
	importing := git
	importing.stdin = h.commits.String()
	if err := steps(importing.job(ctx, "git", "fast-import", "--quiet"), git.job(ctx, "git", "gc", "--quiet")); err != nil {
		return err
	}
	s.shell = s.with("SNAPFS_SANDBOX=main")
	if err := compareBlames(ctx, s, git, h.path); err != nil {
		return err
	}
	ours, theirs := s.job(ctx, "blame", h.path), git.job(ctx, "git", "blame", "blamed", "--", h.path)
	return l.race(ctx,
		entrant{name: bySnapfs, turn: func() error {
			return steps(s.job(ctx, "daemon", "stop"), s.job(ctx, "ls"),
				l.timing(workBlame+first, bySnapfs, ours), l.timing(workBlame+warm, bySnapfs, ours))
		}},
		entrant{name: byGitBlame, turn: func() error {
			return steps(l.timing(workBlame+first, byGitBlame, theirs), l.timing(workBlame+warm, byGitBlame, theirs))
		}})
}

// blameHistory makes up edits, and writes each down as a commit for git fast-import.
type blameHistory struct {
	// path is the file that is blamed, lines its content, and paths the other files.
	path    string
	lines   []string
	paths   []string
	random  *rand.Rand
	commits strings.Builder
}

// next returns the file that a checkpoint changes, and its new content.
func (h *blameHistory) next(number int) (path, content string) {
	path, content = h.paths[h.random.IntN(len(h.paths))], fmt.Sprintln("// edit", number)
	if number%blameEvery == 1 {
		for len(h.lines) < blameLines {
			h.lines = append(h.lines, fmt.Sprintf("\tline(%d) // as it was at first\n", len(h.lines)))
		}
		at := h.random.IntN(len(h.lines))
		h.lines = slices.Replace(h.lines, at, at+1, fmt.Sprintf("\tchanged(%d)\n", number), fmt.Sprintf("\tadded(%d)\n", number))
		path, content = h.path, strings.Join(h.lines, "")
	}
	message := strconv.Itoa(number)
	fmt.Fprintf(&h.commits, "commit refs/heads/blamed\ncommitter bench <bench@localhost> %d +0000\ndata %d\n%s\n", 2_000_000_000+number, len(message), message)
	if number == 1 {
		h.commits.WriteString("from HEAD^0\n")
	}
	fmt.Fprintf(&h.commits, "M 100644 inline %s\ndata %d\n%s\n", gitquote.InPatch(path), len(content), content)
	return path, content
}

// recordHistory makes the sandbox "main" in a new store. It links snapfs, which is quicker than commands.
func (l *lab) recordHistory(ctx context.Context, dir string, h *blameHistory) (err error) {
	config := l.path("config")
	if err := os.WriteFile(config, nil, 0o600); err != nil {
		return err
	}
	store, err := snapfs.Open(dir, snapfs.Options{Config: config})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	s, err := store.CreateSandbox(ctx, "bench", l.project.dir, strategy.Snapshot, snapfs.CreateOptions{Name: "main", Force: true})
	if err != nil {
		return err
	}
	for number := 1; number <= l.Effort.Checkpoints; number++ {
		path, content := h.next(number)
		_, err := s.Step(ctx, snapfs.StepOptions{Tool: "Edit", Message: "edit " + path}, func(_ context.Context, dir string) error {
			return os.WriteFile(filepath.Join(dir, path), []byte(content), 0o644)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// compareBlames makes sure that both give the same answer.
func compareBlames(ctx context.Context, s store, git shell, path string) error {
	var ours []api.BlamedLine
	if err := s.decode(ctx, &ours, "blame", path); err != nil {
		return err
	}
	out, err := git.output(ctx, "git", "blame", "--line-porcelain", "blamed", "--", path)
	if err != nil {
		return err
	}
	theirs := slices.DeleteFunc(strings.Split(out, "\n"), func(line string) bool { return !strings.HasPrefix(line, "summary ") })
	agree := func(line api.BlamedLine, summary string) bool {
		return line.Checkpoint != nil && summary == fmt.Sprint("summary ", *line.Checkpoint)
	}
	if len(ours) == 0 || !slices.EqualFunc(ours, theirs, agree) {
		return errors.New("snapfs and git blame other checkpoints")
	}
	return nil
}
