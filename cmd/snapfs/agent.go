package main

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/agent/hooks"
	"github.com/snapfs-go/snapfs/internal/agent/launch"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/run/toolrun"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

// exitNotFound is a shell's status for a command that does not exist.
const exitNotFound = 127

func agentCommand(c *cli) *cobra.Command {
	var fork string
	cmd := &cobra.Command{
		Use:   "agent [flags] AGENT [ARG]...",
		Short: "Start a coding agent in the sandbox, with each tool call a step",
		Long: `Start a coding agent in the project's sandbox, which is made if need be. Each
tool call is a step, and each prompt a turn. Nothing is written into the project.
AGENT is claude, codex, gemini or opencode, and all after it goes to the agent.

The exit status is the agent's own; 125 is a failure of snapfs.

This isolates changes to the project. It is no security boundary, and the agent's
own safeguards stay as they are.`,
		Example: `  snapfs agent claude
  snapfs agent --fork second-try codex "add sales tax"`,
		Annotations: map[string]string{failureStatus: strconv.Itoa(toolrun.ExitFailure)},
		Args: func(cmd *cobra.Command, args []string) error {
			// The agent's own arguments may be empty.
			return cmp.Or(arguments(1, 1)(cmd, args[:min(len(args), 1)]), refuseEmptyFlags(cmd, "fork"))
		},
		RunE: c.action(func(ctx context.Context, args []string) error { return c.agent(ctx, args, fork) }),
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&fork, "fork", "", "work in a new sandbox of this `NAME`, made from the project's")
	return cmd
}

func (c *cli) agent(ctx context.Context, command []string, fork string) error {
	agent, err := hooks.Find(command[0])
	if err := cmp.Or(err, c.refuseJSON("the output is the agent's"), toolrun.RefuseAgentServer(command)); err != nil {
		return err
	}
	if _, err := exec.LookPath(agent.Name); err != nil {
		c.console.Note("cannot find " + agent.Name + " on PATH; install it first")
		return exitStatus(exitNotFound)
	}
	caller, err := client.FindCaller(c.configFlag)
	if err != nil {
		return err
	}
	session, err := launch.New(agent, command[1:])
	if err != nil {
		return err
	}
	sandbox, err := launch.Place{Target: c.target, Caller: caller, Fork: fork}.Open(ctx, c.client)
	if err != nil {
		session.Close()
		return err
	}
	if fork != "" {
		c.console.Scope.Sandbox = fork
	}
	if session.Advice != "" {
		c.console.Note(session.Advice)
	}

	target := api.Target{Sandbox: sandbox.Name, Cwd: c.target.Cwd}
	step := &client.Step{Client: c.client}
	result, err := toolrun.Run(ctx, step, toolrun.Request{
		Step: api.BeginStepRequest{Target: target, Caller: caller, Command: rawtext.List(session.Command), NoStep: true},
		// A container has neither the agent's login nor a way to its hooks.
		Execution: api.Execution{In: "host"},
		Store:     c.client.Store, Env: os.Environ(), Set: session.Env,
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Foreground: true, Started: step.Started,
	})
	session.Close()
	if err != nil {
		return err
	}
	// The agent's own status matters more than the report.
	if err := c.reportSession(ctx, agent, sandbox); err != nil {
		c.console.Error(err)
	}
	result.PassInterrupt()
	return exitStatus(result.ExitCode)
}

// reportSession says what has become of a sandbox since it was as before describes it.
func (c *cli) reportSession(ctx context.Context, agent hooks.Agent, before api.Sandbox) error {
	target := api.Target{Sandbox: before.Name}
	status, err := client.Do(ctx, c.client, api.CallStatus, target)
	if err != nil {
		return err
	}
	log, err := client.Do(ctx, c.client, api.CallLog, api.LogRequest{Target: target, Limit: status.Head - before.Head + 1})
	if err != nil {
		return err
	}
	steps := 0
	for _, checkpoint := range log {
		if checkpoint.Number > before.Head && checkpoint.StepDetails != nil {
			steps++
		}
	}
	if steps == 0 && status.Unsaved {
		c.console.Note("the sandbox has changes that are in no step. If " + agent.Name + " made them, its hooks did not run:\n" +
			"they may be switched off in its settings, or need your trust.")
	}
	p := render.New(c.console.Stream)
	p.AgentSession(agent.Name, steps, status)
	return p.Flush()
}
