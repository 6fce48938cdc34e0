package environ

import (
	"context"
	"os/exec"
)

// Command is [exec.CommandContext] for a program that starts in dir with env, less the
// passphrase. An empty dir and a nil env stand for this process's own. Every program
// that snapfs starts through os/exec comes from here, and the linter holds it to that.
func Command(ctx context.Context, dir string, env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	if env == nil {
		env = cmd.Environ()
	}
	cmd.Env = ForChild(env)
	return cmd
}
