package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/internal/engine/realdir"
)

// cleanupPatience bounds each step of clearing up.
const cleanupPatience = 2 * time.Minute

// lab is one run: its scratch directory, what it must undo, and what it has found.
type lab struct {
	Options
	root    string
	env     []string
	project project
	report  Report

	undo   []func(context.Context) error
	serial int
}

func newLab(opts Options) (*lab, error) {
	scratch, err := realPath(opts.Scratch)
	if err == nil {
		scratch, err = os.MkdirTemp(scratch, "snapfs-bench-")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a scratch directory: %w\nName another place with --scratch", err)
	}
	l := &lab{Options: opts, root: scratch}
	l.later(func(context.Context) error { return remove(l.root) })
	// None of the user's settings may steer a contestant, least of all to a real store or repository.
	l.env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return slices.ContainsFunc([]string{"SNAPFS_", "GIT_", "RESTIC_", "DOCKER_CONTEXT=", "CONTAINER_", "CLAUDE_"},
			func(prefix string) bool { return strings.HasPrefix(v, prefix) })
	})
	l.env = append(l.env, "LC_ALL=C", "XDG_CONFIG_HOME="+l.root, "DOCKER_HOST="+opts.Engine, "GOTOOLCHAIN=local", "GOFLAGS=", "GOWORK=off", "CGO_ENABLED=0",
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES="+l.root)
	return l, nil
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// later has step run when the present scope ends, before those named earlier.
func (l *lab) later(step func(context.Context) error) { l.undo = append(l.undo, step) }

// scoped runs work, and then undoes all that it set up.
func (l *lab) scoped(ctx context.Context, work func() error) error {
	mark := len(l.undo)
	err := work()
	return errors.Join(err, l.unwind(ctx, mark))
}

func (l *lab) unwind(ctx context.Context, mark int) (err error) {
	for _, step := range slices.Backward(l.undo[mark:]) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupPatience)
		err = errors.Join(err, step(ctx))
		cancel()
	}
	l.undo = l.undo[:mark]
	return err
}

// path returns a new name in the scratch directory, which goes when the scope ends.
func (l *lab) path(name string) string {
	l.serial++
	path := filepath.Join(l.root, name+strconv.Itoa(l.serial))
	l.later(func(context.Context) error { return remove(path) })
	return path
}

// dir is path for an empty directory.
func (l *lab) dir(name string) (string, error) {
	path := l.path(name)
	return path, os.Mkdir(path, 0o755)
}

// remove deletes a file or a tree, but never through a mount.
func remove(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err == nil && info.IsDir() {
		err = realdir.Clear(path)
	}
	if err != nil {
		return err
	}
	return os.Remove(path)
}

// missing says why a contestant or a row cannot run on this machine.
type missing struct{ error }

func missingf(format string, args ...any) error { return missing{fmt.Errorf(format, args...)} }

func (l *lab) skip(what string, why error) {
	reason, _, _ := strings.Cut(why.Error(), "\n")
	if skipped := (Skipped{what, reason}); !slices.Contains(l.report.Skipped, skipped) {
		l.report.Skipped = append(l.report.Skipped, skipped)
	}
}
