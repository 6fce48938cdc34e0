package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
)

// shell runs programs in one directory and environment.
type shell struct {
	dir string
	// program, unless empty, is what every command starts with.
	program string
	env     []string
	stdin   string
	// allow is an exit status that is no failure.
	allow int
}

func (l *lab) in(dir string) shell { return shell{dir: dir, env: l.env} }

func (s shell) with(vars ...string) shell {
	s.env = slices.Concat(s.env, vars)
	return s
}

// output runs a program and returns what it printed, trimmed.
func (s shell) output(ctx context.Context, args ...string) (string, error) {
	if s.program != "" {
		args = append([]string{s.program}, args...)
	}
	cmd := environ.Command(ctx, s.dir, s.env, args[0], args[1:]...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if s.stdin != "" {
		cmd.Stdin = strings.NewReader(s.stdin)
	}
	// In a group of its own, so that Ctrl-C cannot hit what is clearing up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	switch exit, exited := errors.AsType[*exec.ExitError](err); {
	case err == nil, exited && exit.ExitCode() == s.allow:
		return strings.TrimSpace(stdout.String()), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return "", need(args[0])
	}
	return "", fmt.Errorf("%s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
}

func (s shell) run(ctx context.Context, args ...string) error {
	_, err := s.output(ctx, args...)
	return err
}

// job returns work that runs a program.
func (s shell) job(ctx context.Context, args ...string) func() error {
	return func() error { return s.run(ctx, args...) }
}

// need names the first of the programs that is not installed.
func need(programs ...string) error {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			return missingf("%s is not installed", program)
		}
	}
	return nil
}

// optional marks the failure of a set-up that a machine may well refuse.
func optional(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	return missing{err}
}
