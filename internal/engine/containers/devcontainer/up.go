package devcontainer

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
)

// ErrNoProgram reports that the devcontainer program is not installed.
var ErrNoProgram = errors.New(`the devcontainer program is not on PATH; install it with "npm install -g @devcontainers/cli"`)

// logLines is how much of a failed build's log an error holds.
const logLines = 60

// Launch says how to start a devcontainer.
type Launch struct {
	Config
	// Root is the real directory of the tree.
	Root string
	// Repository says that Root holds a git repository, and so is mounted whole.
	Repository bool
	// Label, as NAME=VALUE, marks the container, and Project names it for Compose.
	Label, Project string
	// SkipHooks leaves the commands of its life cycle out.
	SkipHooks bool
	// Env is the program's environment.
	Env []string
}

// Started is a running devcontainer.
type Started struct {
	ID string
	// User runs its commands, in Workspace, which stands for the config's folder.
	User, Workspace string
	remoteEnv       map[string]*string
}

// ImageMark is part of the names of the images that the program builds, unless
// Compose does.
func (l Launch) ImageMark() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(filepath.Join(l.Root, l.Folder))))
}

// Up builds and starts the devcontainer. A failure holds the end of the log.
func Up(ctx context.Context, l Launch) (Started, error) {
	program := lookPath("devcontainer", l.Env)
	if program == "" {
		return Started{}, ErrNoProgram
	}
	args := []string{
		"up", "--workspace-folder", filepath.Join(l.Root, l.Folder), "--config", filepath.Join(l.Root, l.File),
		"--id-label", l.Label, "--include-merged-configuration",
		// Otherwise it would mount a repository that lies around the sandbox.
		fmt.Sprint("--mount-workspace-git-root=", l.Repository),
	}
	if l.SkipHooks {
		args = append(args, "--skip-post-create")
	}
	if lookPath("docker", l.Env) == "" && lookPath("podman", l.Env) != "" {
		args = append(args, "--docker-path", "podman")
	}
	var stdout, log bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	// Not in the sandbox: this process may serve it, and waits while the child enters.
	cmd.Dir, cmd.Env = "/", append(slices.Clone(l.Env), "COMPOSE_PROJECT_NAME="+l.Project)
	cmd.Stdout, cmd.Stderr = &stdout, &log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	if ctx.Err() != nil {
		return Started{}, ctx.Err()
	}
	var result struct {
		Outcome, Description, Message, ContainerID, RemoteUser, RemoteWorkspaceFolder string
		MergedConfiguration                                                           struct{ RemoteEnv map[string]*string }
	}
	answer := bytes.TrimSpace(stdout.Bytes())
	malformed := json.Unmarshal(answer[bytes.LastIndexByte(answer, '\n')+1:], &result)
	if result.Outcome != "success" {
		why := cmp.Or(result.Description, result.Message, fmt.Sprint(cmp.Or(err, malformed)))
		return Started{}, fmt.Errorf("%s%s", why, tail(log.String()))
	}
	return Started{result.ContainerID, result.RemoteUser, result.RemoteWorkspaceFolder, result.MergedConfiguration.RemoteEnv}, nil
}

// tail indents the end of a log, without the program's own stack traces.
func tail(log string) string {
	lines := slices.DeleteFunc(strings.Split(log, "\n"), func(line string) bool {
		return strings.TrimSpace(line) == "" || strings.HasPrefix(line, "    at ")
	})
	return strings.Join(append([]string{""}, lines[max(len(lines)-logLines, 0):]...), "\n  ")
}

// Env returns the variables of remoteEnv, given the container's own.
func (s Started) Env(containerEnv []string) (env []string) {
	reference := regexp.MustCompile(`\$\{containerEnv:([^:}]+)(?::([^}]*))?\}`)
	for _, name := range slices.Sorted(maps.Keys(s.remoteEnv)) {
		if value := s.remoteEnv[name]; value != nil {
			env = append(env, name+"="+reference.ReplaceAllStringFunc(*value, func(text string) string {
				parts := reference.FindStringSubmatch(text)
				return cmp.Or(environ.List(containerEnv).Get(parts[1]), parts[2])
			}))
		}
	}
	return env
}

func lookPath(name string, env []string) string {
	for _, dir := range filepath.SplitList(environ.List(env).Get("PATH")) {
		program := filepath.Join(dir, name)
		if info, err := os.Stat(program); err == nil && filepath.IsAbs(dir) && !info.IsDir() && info.Mode()&0o111 != 0 {
			return program
		}
	}
	return ""
}
