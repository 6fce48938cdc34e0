package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// The long histories, and the work that is measured of each.
const (
	workReplay, workInsertions = "a repository's commits", "insertions in one file"
	afterGC, itsGC, readBack   = ", packs after gc", ", gc", ", restore and read"

	byGitPack = "git's pack"
	byNewest  = "snapfs, the newest"
)

// replay gives each of the last commits of the user's repository a checkpoint.
func (l *lab) replay(ctx context.Context) error {
	if l.Repository == "" {
		return missingf("no git repository is named with --repository")
	}
	git, err := l.bareGit()
	if err != nil {
		return err
	}
	from, err := realPath(l.Repository)
	if err == nil {
		// The clone has none of the repository's hooks, filters or settings.
		err = l.in(l.root).run(ctx, "git", "clone", "--quiet", "--bare", "--shared", from, git.dir)
	}
	if err != nil {
		return fmt.Errorf("cannot read the repository %s: %w", phrase.Quote(l.Repository), err)
	}
	return l.longHistory(ctx, workReplay, git, l.Effort.Commits)
}

// insertions adds one line after another near the top of a file, which shifts all its blocks.
func (l *lab) insertions(ctx context.Context) error {
	const size, perImport = 200_000, 100
	git, err := l.bareGit()
	if err != nil {
		return err
	}
	if err := git.run(ctx, "git", "init", "--quiet", "--bare", "--initial-branch=main"); err != nil {
		return err
	}
	lines := strings.SplitAfter(string(sourceText(size)), "\n")
	random := rand.New(rand.NewPCG(3, 3))
	count := 5 * l.Effort.Commits
	for done := 0; done < count; {
		var commits strings.Builder
		if done > 0 {
			commits.WriteString("reset refs/heads/main\nfrom refs/heads/main^0\n")
		}
		for end := min(done+perImport, count); done < end; done++ {
			lines = slices.Insert(lines, random.IntN(20), fmt.Sprintf("// This is the inserted line %d.\n", done))
			text := strings.Join(lines, "")
			fmt.Fprintf(&commits, "commit refs/heads/main\ncommitter bench <bench@localhost> %d +0000\ndata 0\n", done)
			fmt.Fprintf(&commits, "M 644 inline file\ndata %d\n%s\n", len(text), text)
		}
		if err := git.reading(commits.String()).run(ctx, "git", "fast-import", "--quiet"); err != nil {
			return err
		}
	}
	return l.longHistory(ctx, workInsertions, git, count)
}

// bareGit returns a shell for a bare repository that is yet to be made.
func (l *lab) bareGit() (shell, error) {
	if err := need("git"); err != nil {
		return shell{}, err
	}
	dir, err := l.dir("git")
	return l.in(dir).with("GIT_DIR="+dir, "GIT_AUTHOR_NAME=bench", "GIT_AUTHOR_EMAIL=bench@localhost",
		"GIT_COMMITTER_NAME=bench", "GIT_COMMITTER_EMAIL=bench@localhost"), err
}

func (s shell) reading(input string) shell {
	s.stdin = input
	return s
}

// longHistory makes checkpoints of a repository's last commits. The source is
// empty, since a sandbox's base stays whole and would spare the oldest its deltas.
func (l *lab) longHistory(ctx context.Context, work string, git shell, count int) error {
	log, err := git.output(ctx, "git", "log", "--first-parent", "--reverse", "--format=%T", "-n", strconv.Itoa(count))
	if err != nil {
		return err
	}
	// A checkpoint needs a change.
	trees := slices.Compact(strings.Fields(log))
	source, err := l.dir("empty")
	if err != nil {
		return err
	}
	s, err := l.newSandbox(ctx, source)
	if err != nil {
		return err
	}
	files := git.with("GIT_WORK_TREE=" + s.path)
	numbers := make([]string, len(trees))
	for i, tree := range trees {
		if err := files.run(ctx, "git", "read-tree", "--reset", "-u", tree); err != nil {
			return err
		}
		if numbers[i], err = s.output(ctx, "checkpoint"); err != nil {
			return err
		}
	}
	err = steps(
		func() error { return l.collect(ctx, s, work+itsGC, work+afterGC) },
		func() error { return l.packTrees(ctx, work+afterGC, git, trees) },
		s.job(ctx, "fsck", "--read-data"))
	if err != nil {
		return err
	}
	// Each turn starts from the empty checkpoint 0, so that the kernel has nothing cached.
	reader := func(name string, i int) entrant {
		read := func() error {
			return steps(s.job(ctx, "restore", numbers[i], "--force"),
				l.in(s.path).job(ctx, "sh", "-c", "find . -type f -exec cat {} + >/dev/null"))
		}
		return entrant{name: name, turn: func() error {
			return steps(s.job(ctx, "restore", "0", "--force"), l.timing(work+readBack, name, read),
				files.job(ctx, "git", "read-tree", trees[i]), files.job(ctx, "git", "update-index", "--refresh"))
		}}
	}
	return l.race(ctx, reader(bySnapfs, 0), reader(byNewest, len(trees)-1))
}

// packTrees records the size of a pack and index that hold one commit for each
// tree, with deltas that are found anew, as "git gc" does for loose objects.
func (l *lab) packTrees(ctx context.Context, work string, git shell, trees []string) error {
	var tip string
	var parent []string
	for _, tree := range trees {
		var err error
		if tip, err = git.output(ctx, append([]string{"git", "commit-tree", tree, "-m", "checkpoint"}, parent...)...); err != nil {
			return err
		}
		parent = []string{"-p", tip}
	}
	dir, err := l.dir("pack")
	if err != nil {
		return err
	}
	pack := []string{"git", "pack-objects", "--quiet", "--revs", "--no-reuse-object", "--delta-base-offset", filepath.Join(dir, "pack")}
	return steps(git.reading(tip+"\n").job(ctx, pack...), l.sizing(work, byGitPack, dir))
}

// collect times gc, and records the size of the packs. A second gc comes between,
// since the last pack that the first one wrote has no index yet.
func (l *lab) collect(ctx context.Context, s sandbox, timeWork, sizeWork string) error {
	return steps(l.timing(timeWork, bySnapfs, s.job(ctx, "gc")), l.timing(timeWork+", again", bySnapfs, s.job(ctx, "gc")),
		l.sizing(sizeWork, bySnapfs, filepath.Join(s.dir, "packs")))
}

// sizing returns a step that records the size of a directory.
func (l *lab) sizing(work, contestant, dir string) func() error {
	return func() error {
		size, err := diskUse(dir)
		l.report.add(Key{Work: work, Contestant: contestant}, unitBytes, size)
		return err
	}
}

// workPacked is the size of one snapshot of the project.
const workPacked = "packs after the first mount and gc"

// packed compares a store after gc with restic's repository.
func (l *lab) packed(ctx context.Context) error {
	s, err := l.newSandbox(ctx, l.project.dir)
	if err != nil {
		return err
	}
	if err := l.collect(ctx, s, "gc after the first mount", workPacked); err != nil {
		return err
	}
	if err := need("restic"); err != nil {
		l.skip(byRestic, err)
		return nil
	}
	repo := l.path("restic")
	sh, err := l.initRestic(ctx, l.project.dir, repo)
	if err != nil {
		return err
	}
	return steps(sh.job(ctx, "restic", "backup", "--quiet", "."), l.sizing(workPacked, byRestic, repo))
}
