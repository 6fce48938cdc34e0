package toolrun

import (
	"cmp"
	"context"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/run/hostrun"
	"github.com/snapfs-go/snapfs/internal/run/toolenv"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// runOnHost runs the command, with what its tools need to behave as in the source.
func (req Request) runOnHost(ctx context.Context, step api.Step) (hostrun.Result, error) {
	spec := req.onHost(step)
	if err := refuseGeminiContainer(spec); err != nil {
		return hostrun.Result{}, err
	}
	run := toolenv.Run{
		Command: spec.Command, Env: spec.Env, Dir: spec.Dir,
		Sandbox: spec.Sandbox, Source: string(step.Sandbox.Source), Root: cmp.Or(spec.Source, spec.Sandbox),
	}
	spec.Env = append(spec.Env, run.PnpmVariables()...)
	notify.All(ctx, run.BuildWarnings())
	if req.Shell && isTerminal(req.Stdin) {
		shell, err := run.MarkedShell(spec.Name)
		if err != nil {
			notify.Notef(ctx, "this shell runs in the sandbox %s until you exit it (%v)", spec.Name, err)
		} else {
			defer shell.Close()
			spec.Command = shell.Command
			spec.Env = append(spec.Env, shell.Env...)
		}
	}
	return hostrun.Run(ctx, spec)
}
