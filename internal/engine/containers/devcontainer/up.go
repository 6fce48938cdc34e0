package devcontainer

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/snapfs-go/snapfs/internal/engine/containers/gate"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
)

// ErrNoProgram reports that the devcontainer program is not installed.
var ErrNoProgram = errors.New(`the devcontainer program is not on PATH; install it with "npm install -g @devcontainers/cli"`)

// logLines is how much of a failed build's log an error holds.
const logLines = 60

// Launch says how to start a devcontainer.
type Launch struct {
	Config
	// Root is a path that leads to the tree's directory.
	Root string
	// Repository says that Root holds a git repository, and so is mounted whole.
	Repository bool
	// Label, as NAME=VALUE, marks the container, and Project names it for Compose.
	Label, Project string
	// NoLockfile keeps the program from adding one, which would count as the sandbox's work.
	NoLockfile bool
	// Gate is where the program finds the engine.
	Gate *gate.Gate
	// Env is the program's environment.
	Env []string
}

// Started is a running devcontainer.
type Started struct {
	ID string
	// User runs its commands, in Workspace, which stands for the config's folder.
	User, Workspace string
	Lifecycle       Lifecycle
}

// ImageMark is part of the names of the images that the program builds, unless
// Compose does.
func (l Launch) ImageMark() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(filepath.Join(l.Root, l.Folder))))
}

// Up builds and starts the devcontainer, and runs initializeCommand but no other
// hook. A failure holds the end of the log.
func Up(ctx context.Context, l Launch) (Started, error) {
	program := environ.List(l.Env).LookPath("devcontainer")
	if program == "" {
		return Started{}, ErrNoProgram
	}
	args := []string{
		"up", "--workspace-folder", filepath.Join(l.Root, l.Folder), "--config", filepath.Join(l.Root, l.File),
		"--id-label", l.Label, "--include-merged-configuration", "--skip-post-create",
		// Otherwise it would mount a repository that lies around the sandbox.
		fmt.Sprint("--mount-workspace-git-root=", l.Repository),
	}
	if l.NoLockfile {
		// A version that does not know the flag adds none.
		const flag = "--no-lockfile"
		if help, _ := hostCommand(ctx, l.Env, program, "up", "--help").Output(); bytes.Contains(help, []byte(flag)) {
			args = append(args, flag)
		}
	}
	if env := environ.List(l.Env); env.LookPath("docker") == "" && env.LookPath("podman") != "" {
		args = append(args, "--docker-path", "podman")
	}
	var stdout, log bytes.Buffer
	env := append(slices.Clone(l.Env), "COMPOSE_PROJECT_NAME="+l.Project, "DOCKER_HOST="+l.Gate.Host())
	cmd := hostCommand(ctx, env, program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &log
	err := cmd.Run()
	if ctx.Err() != nil {
		return Started{}, ctx.Err()
	}
	var result struct {
		Outcome, Description, Message, ContainerID, RemoteUser, RemoteWorkspaceFolder string
		MergedConfiguration                                                           Lifecycle
	}
	answer := bytes.TrimSpace([]byte(l.Gate.Unveil(stdout.String())))
	malformed := json.Unmarshal(answer[bytes.LastIndexByte(answer, '\n')+1:], &result)
	if result.Outcome != "success" {
		why := cmp.Or(result.Description, result.Message, fmt.Sprint(cmp.Or(err, malformed)))
		return Started{}, fmt.Errorf("%s%s", why, tail(log.String()))
	}
	return Started{result.ContainerID, result.RemoteUser, result.RemoteWorkspaceFolder, result.MergedConfiguration}, nil
}
