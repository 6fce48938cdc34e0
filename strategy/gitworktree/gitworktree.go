// Package gitworktree is the strategy git_worktree: a real worktree of the
// source's repository, at its HEAD, on the new branch snapfs/NAME.
//
// A runner chooses it by name.
package gitworktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/dirwrite"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// claimFile holds the first commit and the repository's directory, a line each.
// It is written once the branch and the place are known to be free, and before
// they are taken. Without it, nothing in the repository is the sandbox's.
const claimFile = "repository"

// New returns the strategy's driver. Runners choose it by name instead.
func New() strategy.Driver { return driver{} }

type driver struct{}

// Exclude hides the worktree's pointer, and the repository that it points to.
func (driver) Exclude() []string { return []string{"/.git"} }

func (driver) Available() error {
	if _, err := exec.LookPath("git"); err != nil {
		return api.Errorf(api.ErrUnavailable, "git is not installed; install the package of that name")
	}
	return nil
}

func branchOf(spec strategy.DirSpec) string { return "snapfs/" + spec.Name }

func (driver) Create(ctx context.Context, spec strategy.DirSpec, _ snapshot.Entry) error {
	repo, commit, err := vet(ctx, spec)
	if err != nil {
		return err
	}
	changed, err := git(ctx, spec.Source, "status", "--porcelain", "--no-renames")
	if err != nil {
		return err
	}
	claim := filepath.Join(spec.Private, claimFile)
	if err := os.WriteFile(claim, []byte(commit+"\n"+repo), 0o600); err != nil {
		return err
	}
	// The branch is made in a step of its own: if that fails, it is not ours to delete.
	if _, err := git(context.WithoutCancel(ctx), spec.Source, "branch", "--no-track", branchOf(spec), commit); err != nil {
		return errors.Join(api.Errorf(api.ErrInvalid, "%w\nChoose another --name.", err), os.Remove(claim))
	}
	if _, err := git(ctx, spec.Source, "worktree", "add", "--quiet", spec.Path, branchOf(spec)); err != nil {
		return err
	}
	if changed != "" {
		notify.Notef(ctx, "the worktree starts at HEAD, without the source's %s\n\"snapfs update\" brings them in.",
			phrase.Count(strings.Count(changed, "\n")+1, "uncommitted change"))
	}
	// Git syncs no working file, and one that a power cut emptied would look like a change.
	return dirwrite.SyncFilesystem(spec.Path)
}

// vet returns the source's repository and its commit, if a worktree can be added.
func vet(ctx context.Context, spec strategy.DirSpec) (repo, commit string, err error) {
	if _, err := os.Lstat(filepath.Join(spec.Source, ".git")); err != nil {
		return "", "", api.Errorf(api.ErrInvalid, "git_worktree needs the top of a git repository\nGive that directory, or choose another --strategy.")
	}
	if repo, err = git(ctx, spec.Source, "rev-parse", "--path-format=absolute", "--git-common-dir"); err != nil {
		return "", "", err
	}
	if commit, err = git(ctx, spec.Source, "rev-parse", "--verify", "--quiet", "HEAD^{commit}"); err != nil {
		return "", "", api.Errorf(api.ErrInvalid, "git_worktree needs a repository with a commit\nMake one, or choose another --strategy.")
	}
	if tip(ctx, repo, spec) != "" {
		return "", "", api.Errorf(api.ErrExists, "the branch %s exists\nChoose another --name, or delete the branch.", branchOf(spec))
	}
	if registration(repo, spec.Path) != "" {
		return "", "", api.Errorf(api.ErrExists, "git knows of another worktree at %s\nChoose another directory, or run \"git worktree prune\".",
			phrase.Quote(spec.Path))
	}
	return repo, commit, nil
}

// tip returns the commit of the sandbox's branch, or "" if there is no branch.
func tip(ctx context.Context, repo string, spec strategy.DirSpec) string {
	commit, _ := git(ctx, repo, "--git-dir=.", "rev-parse", "--verify", "--quiet", "refs/heads/"+branchOf(spec))
	return commit
}

// registration returns the directory in which repo keeps the worktree at path, or "".
func registration(repo, path string) string {
	all := filepath.Join(repo, "worktrees")
	entries, _ := os.ReadDir(all) // it comes with the first worktree
	for _, e := range entries {
		dir := filepath.Join(all, e.Name())
		data, err := os.ReadFile(filepath.Join(dir, "gitdir"))
		pointer := strings.TrimSuffix(string(data), "\n")
		if !filepath.IsAbs(pointer) {
			pointer = filepath.Join(dir, pointer)
		}
		if err == nil && pointer == filepath.Join(path, ".git") {
			return dir
		}
	}
	return ""
}

// unregister makes repo forget the sandbox's worktree. "git worktree remove"
// refuses a damaged one, and "prune" would take the user's too.
func unregister(ctx context.Context, repo string, spec strategy.DirSpec) error {
	dir := registration(repo, spec.Path)
	if dir == "" {
		return nil
	}
	if !spec.Proven {
		// The user may have added a worktree of their own at the same path.
		head, _ := git(ctx, dir, "--git-dir=.", "symbolic-ref", "--quiet", "HEAD")
		if head != "refs/heads/"+branchOf(spec) {
			return nil
		}
		pointer := filepath.Join(spec.Path, ".git")
		if text, _ := os.ReadFile(pointer); strings.HasSuffix(string(text), "/worktrees/"+filepath.Base(dir)+"\n") {
			if err := os.Remove(pointer); err != nil {
				return err
			}
		}
	}
	return os.RemoveAll(dir)
}

func (driver) Remove(ctx context.Context, spec strategy.DirSpec) error {
	claim, err := os.ReadFile(filepath.Join(spec.Private, claimFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(claim) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	first, repo, _ := strings.Cut(string(claim), "\n")
	if err := unregister(ctx, repo, spec); err != nil {
		return err
	}
	last := tip(ctx, repo, spec)
	if last == "" {
		return ctx.Err()
	}
	if last != first && !spec.Proven {
		notify.Notef(ctx, "the branch %s stays, since it has commits of its own", branchOf(spec))
		return nil
	}
	if _, err := git(ctx, repo, "--git-dir=.", "branch", "-D", branchOf(spec)); err != nil {
		notify.Notef(ctx, "warning: the branch %s stays: %v", branchOf(spec), err)
	} else if last != first {
		notify.Notef(ctx, "deleted the branch %s; \"git branch NAME %.12s\" brings its commits back", branchOf(spec), last)
	}
	return nil
}

// git runs a command in dir, with the user's settings but none of their hooks,
// and returns what it printed.
func git(ctx context.Context, dir string, args ...string) (string, error) {
	quiet := []string{"--no-optional-locks", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false"}
	// The store's owner may have been started from a hook of another repository.
	env := append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") && !strings.HasPrefix(v, "GIT_CONFIG_") && !strings.HasPrefix(v, "GIT_EXEC_PATH=")
	}), "GIT_TERMINAL_PROMPT=0")
	cmd := environ.Command(ctx, dir, env, "git", append(quiet, args...)...)
	// The whole group, and gently, so that git drops its locks.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.Join(ctx.Err(), fmt.Errorf("git failed: %s", bytes.TrimSpace(exit.Stderr)))
	}
	if err != nil {
		return "", err
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}
