package bench

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/strategy"
)

// keeper is a contestant that keeps the history of a directory. Each function
// is timed as a whole; diff and fork may be nil.
type keeper struct {
	dir        string
	checkpoint func() error
	// diff and restore refer to the last checkpoint.
	diff, restore, fork func() error
	// tidy, unless nil, ends a turn, untimed.
	tidy func() error
}

// snapfsKeeper uses one of snapfs's strategies.
func (l *lab) snapfsKeeper(ctx context.Context, p project, name string) (k keeper, err error) {
	source := p.dir
	switch name {
	case strategy.Snapshot:
		err = optional(ctx, fusefs.Available())
	case strategy.GitWorktree:
		source, err = l.repository(ctx, p)
	case strategy.None:
		source, err = l.copyOf(ctx, p)
	}
	if err != nil {
		return k, err
	}
	s, err := l.newSandbox(ctx, source, "--strategy", name)
	if name != strategy.Snapshot {
		err = optional(ctx, err)
	}
	var last string
	k = keeper{
		dir:        s.path,
		checkpoint: func() (err error) { last, err = s.output(ctx, "checkpoint"); return err },
		diff:       func() error { return s.run(ctx, "diff", last) },
		restore:    func() error { return s.run(ctx, "restore", last, "--force") },
	}
	if name == strategy.Snapshot {
		k.fork, k.tidy = s.job(ctx, "fork", "fork"), s.job(ctx, "rm", "-s", "fork", "--force")
	}
	return k, err
}

// initGit makes an empty repository for dir, and returns a shell that uses it.
func (l *lab) initGit(ctx context.Context, dir, gitDir string) (shell, error) {
	sh := l.in(dir).with("GIT_DIR="+gitDir, "GIT_WORK_TREE="+dir)
	if err := sh.run(ctx, "git", "init", "--quiet"); err != nil {
		return sh, err
	}
	const config = "[core]\nuntrackedCache = true\n[gc]\nauto = 0\n[maintenance]\nauto = false\n[user]\nname = bench\nemail = bench@localhost\n"
	// Like its rivals, git is to keep bytes as they are.
	const attributes = "* -text -filter -ident -working-tree-encoding\n"
	e := editor{dir: gitDir}
	return sh, steps(
		func() error { return os.MkdirAll(filepath.Join(gitDir, "info"), 0o755) },
		func() error { return e.appendTo("config", config) },
		func() error { return e.appendTo("info/attributes", attributes) })
}

// gitSnapshot commits everything. The first one takes ignored files too.
func gitSnapshot(ctx context.Context, sh shell, flags ...string) error {
	add := append([]string{"git", "add", "--all"}, flags...)
	return steps(sh.job(ctx, add...), sh.job(ctx, "git", "commit", "--quiet", "--no-verify", "--message", "checkpoint"))
}

// repository makes a copy that is an ordinary git repository, with one commit.
func (l *lab) repository(ctx context.Context, p project) (string, error) {
	dir, err := l.copyOf(ctx, p)
	if err != nil {
		return "", err
	}
	sh, err := l.initGit(ctx, dir, filepath.Join(dir, ".git"))
	if err != nil {
		return "", err
	}
	// Packed, as in a clone; and it must not name its own path, since it is seen through mounts.
	sh.allow = 5
	return dir, steps(
		sh.job(ctx, "git", "config", "core.bigFileThreshold", "1"),
		func() error { return gitSnapshot(ctx, sh, "--force") },
		sh.job(ctx, "git", "config", "--unset", "core.bigFileThreshold"),
		sh.job(ctx, "git", "config", "--unset", "core.untrackedCache"),
		sh.job(ctx, "git", "config", "--unset", "core.worktree"),
		sh.job(ctx, "git", "update-index", "--no-untracked-cache"))
}

// shadowGit makes a second repository over a copy, as coding agents keep.
func (l *lab) shadowGit(ctx context.Context, p project) (sh shell, err error) {
	var dir string
	if err = need("git"); err == nil {
		dir, err = l.copyOf(ctx, p)
	}
	if err == nil {
		sh, err = l.initGit(ctx, dir, l.path("git"))
	}
	if err != nil {
		return sh, err
	}
	return sh, gitSnapshot(ctx, sh, "--force")
}

// gitRestore puts tracked files back with a command, and then removes all others.
func gitRestore(ctx context.Context, sh shell, command ...string) error {
	return steps(sh.job(ctx, command...), sh.job(ctx, "git", "clean", "--quiet", "-fdx"))
}

// gitKeeper keeps a checkpoint as a commit.
func (l *lab) gitKeeper(ctx context.Context, p project) (keeper, error) {
	sh, err := l.shadowGit(ctx, p)
	return keeper{
		dir:        sh.dir,
		checkpoint: func() error { return gitSnapshot(ctx, sh) },
		diff:       sh.job(ctx, "git", "diff", "HEAD"),
		restore:    func() error { return gitRestore(ctx, sh, "git", "reset", "--quiet", "--hard") },
	}, err
}

// gitTreeKeeper keeps it as a bare tree, which saves the second look at every
// file that a commit takes.
func (l *lab) gitTreeKeeper(ctx context.Context, p project) (keeper, error) {
	sh, err := l.shadowGit(ctx, p)
	var last string
	return keeper{
		dir: sh.dir,
		checkpoint: func() (err error) {
			if err = sh.run(ctx, "git", "add", "--all"); err == nil {
				last, err = sh.output(ctx, "git", "write-tree")
			}
			return err
		},
		restore: func() error { return gitRestore(ctx, sh, "git", "read-tree", "--reset", "-u", last) },
	}, err
}

// copyKeeper keeps a checkpoint as a copy, which is also its fork.
func (l *lab) copyKeeper(ctx context.Context, p project) (k keeper, err error) {
	saved, fork := l.path("saved"), l.path("fork")
	sh := l.in(l.root)
	k.dir, err = l.copyOf(ctx, p)
	k.checkpoint = sh.job(ctx, "cp", "-a", k.dir, saved)
	k.restore = func() error {
		return steps(sh.job(ctx, "rm", "-rf", k.dir), sh.job(ctx, "cp", "-a", saved, k.dir))
	}
	k.fork, k.tidy = sh.job(ctx, "cp", "-a", k.dir, fork), sh.job(ctx, "rm", "-rf", saved, fork)
	return k, err
}

// btrfsKeeper keeps a subvolume on a loop image.
func (l *lab) btrfsKeeper(ctx context.Context, p project) (k keeper, err error) {
	if err := need("btrfs", "mkfs.btrfs"); err != nil {
		return k, err
	}
	if os.Geteuid() != 0 {
		return k, missingf("only root can mount a loop image")
	}
	size := int64(2 << 30)
	for _, f := range p.files {
		size += 2*f.size + 2*pageSize
	}
	image, sh := l.path("image"), l.in(l.root)
	top, err := l.dir("btrfs")
	if err != nil {
		return k, err
	}
	l.unmountLater(top)
	err = steps(sh.job(ctx, "truncate", "--size", strconv.FormatInt(size, 10), image),
		sh.job(ctx, "mkfs.btrfs", "--quiet", image), sh.job(ctx, "mount", "-o", "loop,noatime", image, top))
	if err != nil {
		return k, optional(ctx, err)
	}
	k.dir = filepath.Join(top, "work")
	count := 0
	last := func() string { return filepath.Join(top, strconv.Itoa(count)) }
	k.checkpoint = func() error { count++; return sh.run(ctx, "btrfs", "subvolume", "snapshot", "-r", k.dir, last()) }
	k.restore = func() error {
		return steps(sh.job(ctx, "btrfs", "subvolume", "delete", k.dir), sh.job(ctx, "btrfs", "subvolume", "snapshot", last(), k.dir))
	}
	// Forks stay, or clearing them away would slow the next checkpoint.
	k.fork = func() error { return sh.run(ctx, "btrfs", "subvolume", "snapshot", k.dir, last()+"-fork") }
	return k, steps(sh.job(ctx, "btrfs", "subvolume", "create", k.dir),
		func() error { return copyFiles(ctx, p.dir, k.dir, p.files) },
		sh.job(ctx, "btrfs", "filesystem", "sync", top))
}

// initRestic makes an empty repository, and returns a shell in dir that uses it.
func (l *lab) initRestic(ctx context.Context, dir, repo string) (shell, error) {
	sh := l.in(dir).with("RESTIC_REPOSITORY="+repo, "RESTIC_PASSWORD=bench", "RESTIC_CACHE_DIR="+l.path("cache"))
	return sh, sh.run(ctx, "restic", "init", "--quiet")
}

func (l *lab) resticKeeper(ctx context.Context, p project) (k keeper, err error) {
	if err = need("restic"); err == nil {
		k.dir, err = l.copyOf(ctx, p)
	}
	if err != nil {
		return k, err
	}
	sh, err := l.initRestic(ctx, k.dir, l.path("restic"))
	if err != nil {
		return k, err
	}
	outside := sh
	outside.dir = l.root
	k.checkpoint = sh.job(ctx, "restic", "backup", "--quiet", ".")
	restore := []string{"restic", "restore", "--quiet", "latest", "--target", k.dir}
	k.restore = func() error { return steps(outside.job(ctx, "rm", "-rf", k.dir), outside.job(ctx, restore...)) }
	// From 0.17 on, it can restore in place.
	if help, _ := sh.output(ctx, "restic", "restore", "--help"); strings.Contains(help, "--overwrite") {
		k.restore = outside.job(ctx, append(restore, "--delete", "--overwrite", "if-changed")...)
	}
	return k, k.checkpoint()
}
