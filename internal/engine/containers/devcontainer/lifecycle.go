package devcontainer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
)

// Lifecycle is what a devcontainer runs and when, merged from its image, its
// Features and its file. A command is a string, a list or an object.
type Lifecycle struct {
	Initialize    any   `json:"initializeCommand,omitempty"`
	OnCreate      []any `json:"onCreateCommands,omitempty"`
	UpdateContent []any `json:"updateContentCommands,omitempty"`
	PostCreate    []any `json:"postCreateCommands,omitempty"`
	PostStart     []any `json:"postStartCommands,omitempty"`
	PostAttach    []any `json:"postAttachCommands,omitempty"`

	WaitFor      string             `json:"waitFor,omitempty"`
	UserEnvProbe string             `json:"userEnvProbe,omitempty"`
	RemoteEnv    map[string]*string `json:"remoteEnv,omitempty"`
}

// Hook is one point of the life cycle.
type Hook struct {
	Name     string
	commands []any
}

// InitializeHooks run on the host, before each start.
func (l *Lifecycle) InitializeHooks() []Hook {
	return hooks(Hook{"initializeCommand", []any{l.Initialize}})
}

// CreateHooks run once, in a new container.
func (l *Lifecycle) CreateHooks() []Hook {
	return hooks(Hook{"onCreateCommand", l.OnCreate}, Hook{"updateContentCommand", l.UpdateContent}, Hook{"postCreateCommand", l.PostCreate})
}

// StartHooks run in the container after each start. No command may run before those in awaited have succeeded.
func (l *Lifecycle) StartHooks() (awaited, others []Hook) {
	all := []Hook{{"postStartCommand", l.PostStart}, {"postAttachCommand", l.PostAttach}}
	count := 1 + slices.IndexFunc(all, func(h Hook) bool { return h.Name == l.WaitFor })
	return hooks(all[:count]...), hooks(all[count:]...)
}

// hooks leaves out those that have nothing to run.
func hooks(all ...Hook) []Hook {
	return slices.DeleteFunc(slices.Clone(all), func(h Hook) bool { return len(texts(h.commands)) == 0 })
}

// A Runner runs a program to its end, and returns its exit status.
type Runner func(ctx context.Context, args []string, output io.Writer) (status int, err error)

// RunHooks runs hooks in order, up to the first that fails. Its error holds the end of that one's output.
func RunHooks(ctx context.Context, hooks []Hook, run Runner) error {
	for _, hook := range hooks {
		for _, command := range hook.commands {
			programs := programsOf(command)
			failures := make([]error, len(programs))
			var together sync.WaitGroup
			for i, args := range programs {
				together.Go(func() { failures[i] = hook.run(ctx, args, run) })
			}
			together.Wait()
			if err := errors.Join(failures...); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h Hook) run(ctx context.Context, args []string, run Runner) error {
	var output lastBytes
	status, err := run(ctx, args, &output)
	if err != nil {
		return fmt.Errorf("%s: %w", h.Name, err)
	}
	if status != 0 {
		return fmt.Errorf("%s ended with status %d%s", h.Name, status, tail(string(output)))
	}
	return nil
}

// programsOf lists what a command runs side by side: a string in a shell, a list
// as it is, and each value of an object.
func programsOf(command any) (programs [][]string) {
	switch command := command.(type) {
	case string:
		return [][]string{{"/bin/sh", "-c", command}}
	case []any:
		if args := texts(command); len(args) > 0 {
			return [][]string{args}
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(command)) {
			programs = append(programs, programsOf(command[name])...)
		}
	}
	return programs
}

// lastBytes keeps the end of what is written to it, since a server may write for days.
type lastBytes []byte

func (b *lastBytes) Write(p []byte) (int, error) {
	const kept = 16 << 10
	*b = append(*b, p...)
	*b = (*b)[max(len(*b)-kept, 0):]
	return len(p), nil
}

// OnHost returns a Runner for programs of this machine, which start in dir.
func OnHost(dir string, env []string) Runner {
	return func(ctx context.Context, args []string, output io.Writer) (int, error) {
		cmd := hostCommand(ctx, env, "/bin/sh", append([]string{"-c", `cd "$0" && exec "$@"`, dir}, args...)...)
		cmd.Stdout, cmd.Stderr = output, output
		err := cmd.Run()
		if cmd.ProcessState == nil || ctx.Err() != nil {
			return 0, errors.Join(err, ctx.Err())
		}
		return cmd.ProcessState.ExitCode(), nil
	}
}

// hostCommand prepares a program that ends, with all that it has started, when ctx does.
func hostCommand(ctx context.Context, env []string, program string, args ...string) *exec.Cmd {
	// Not in the sandbox: this process may serve it, and waits while the child enters.
	cmd := environ.Command(ctx, "/", env, program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	return cmd
}

// tail indents the end of a log, without the program's own stack traces.
func tail(log string) string {
	lines := slices.DeleteFunc(strings.Split(log, "\n"), func(line string) bool {
		return strings.TrimSpace(line) == "" || strings.HasPrefix(line, "    at ")
	})
	return strings.Join(append([]string{""}, lines[max(len(lines)-logLines, 0):]...), "\n  ")
}
