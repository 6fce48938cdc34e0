package containers

import (
	"context"
	"io"
	"os"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/engine/containers/devcontainer"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

const (
	// startHookWait is how long a command waits for start hooks that waitFor does
	// not name. Some run a server in the foreground, and never end.
	startHookWait = 10 * time.Second
	// probeLimit is for a shell whose start-up files wait for something.
	probeLimit = 30 * time.Second
)

// initialize runs initializeCommand before a later start. The devcontainer program runs it before the first.
func (in *instance) initialize(ctx context.Context, present snapshot.Entry) error {
	if in.Lifecycle == nil || len(in.Lifecycle.InitializeHooks()) == 0 {
		return nil
	}
	changed, err := in.set.untrusted(ctx, present, rawtext.Strings(in.OwnFiles))
	if err != nil {
		return err
	}
	if len(changed) > 0 && !in.asked.TrustDevcontainer {
		notify.Notef(ctx, "initializeCommand does not run for this start, since the sandbox has changed the devcontainer's own files:%s",
			phrase.Paths(changed))
		return nil
	}
	env := in.asked.Environ
	if env == nil {
		env = os.Environ()
	}
	env = append(environ.ForChild(env), "DOCKER_HOST="+in.Endpoint.Host, "COMPOSE_PROJECT_NAME="+in.Project.Name)
	host := devcontainer.OnHost(string(in.Bound)+"/"+string(in.Folder), env)
	if err := devcontainer.RunHooks(ctx, in.Lifecycle.InitializeHooks(), host); err != nil {
		notify.Notef(ctx, "warning: %v", err)
	}
	return ctx.Err()
}

// runner runs a hook's programs as a command would run.
func (in *instance) runner() devcontainer.Runner {
	c, template := in.c, container.Command{Env: in.Env, User: in.User, Dir: in.Workspace}
	return func(ctx context.Context, args []string, output io.Writer) (int, error) {
		cmd := template
		cmd.Args, cmd.Stdout, cmd.Stderr = args, output, output
		result, err := c.Run(ctx, cmd)
		return result.ExitCode, err
	}
}

func (in *instance) runCreateHooks(ctx context.Context) error {
	hooks := in.Lifecycle.CreateHooks()
	if len(hooks) == 0 {
		return nil
	}
	if err := in.probe(ctx); err != nil {
		return err
	}
	return devcontainer.RunHooks(ctx, hooks, in.runner())
}

// runStartHooks runs the hooks that follow a start. If one that waitFor covers
// fails, so does the command, and the next one tries again.
func (in *instance) runStartHooks(ctx context.Context) error {
	if in.Lifecycle == nil { // The first release kept none.
		in.StartedAt = in.c.StartedAt()
		return nil
	}
	if err := in.probe(ctx); err != nil {
		return err
	}
	awaited, others := in.Lifecycle.StartHooks()
	run := in.runner()
	if err := devcontainer.RunHooks(ctx, awaited, run); err != nil {
		return err
	}
	in.StartedAt = in.c.StartedAt()
	// They end at the latest when the container stops.
	done := make(chan error, 1)
	go func() { done <- devcontainer.RunHooks(context.WithoutCancel(ctx), others, run) }()
	select {
	case err := <-done:
		if err != nil {
			notify.Notef(ctx, "warning: %v", err)
		}
	case <-time.After(startHookWait):
		notify.Notef(ctx, "the start hooks of %s go on in the background; its \"waitFor\" can make commands wait for them", in.key)
	case <-ctx.Done():
	}
	return ctx.Err()
}

// probe works out the variables of commands, by asking the user's shell.
func (in *instance) probe(ctx context.Context) error {
	var shell environ.List
	if args := in.Lifecycle.Probe(); args != nil {
		var output strings.Builder
		_, err := in.c.Run(ctx, container.Command{Args: args, User: in.User, Dir: "/", Stdout: &output, Timeout: probeLimit})
		if err != nil {
			return err
		}
		if shell = devcontainer.ParseProbe(output.String()); shell == nil {
			notify.Notef(ctx, "warning: the user's shell in %s did not tell its variables, so commands lack them\n"+
				"Mend its start-up files, or set \"userEnvProbe\" to \"none\".", in.key)
		}
	}
	in.Env = in.Lifecycle.Env(in.c.Settings.Config.Env, shell)
	var err error
	in.probed, err = in.startupFiles()
	return err
}

// reprobe is probe, if a step or a restore has changed the shell's start-up files since the last one.
func (in *instance) reprobe(ctx context.Context) error {
	if in.Lifecycle == nil || in.Lifecycle.Probe() == nil {
		return nil
	}
	now, err := in.startupFiles()
	if err != nil || now == in.probed {
		return err
	}
	if err := in.probe(ctx); err != nil {
		return err
	}
	return in.save()
}

// startupFiles returns a text that changes when the recorded start-up files do.
func (in *instance) startupFiles() (string, error) {
	var text strings.Builder
	for _, path := range devcontainer.StartupFiles(environ.List(in.Env).Get("HOME")) {
		e, err := in.set.rec.Trees.Find(in.recorded().Files, strings.TrimPrefix(path, "/"))
		if err != nil {
			return "", err
		}
		text.WriteString(e.Content.String())
	}
	return text.String(), nil
}
