package main

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/agent/hooks"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

const deadlineUsage = "the longest `DURATION` for which a hook keeps the agent waiting (default 10s)"

func hookCommand(c *cli) *cobra.Command {
	opts := hooks.Options{Deadline: hooks.DefaultDeadline, Expiry: hooks.DefaultExpiry}
	cmd := &cobra.Command{
		Use:   "hook AGENT",
		Short: "Record each tool call of a coding agent as a step",
		Long: `With its hooks installed, each tool call of a coding agent is a step: in the
sandbox if the agent runs in one, and otherwise in place. AGENT is claude,
gemini or codex.

The agent itself runs "snapfs hook AGENT", with one event on standard input. That
always exits 0, and never denies or approves a call. "snapfs status" shows its
failures.`,
		Example: `  snapfs hook install claude
  snapfs hook claude < event.json`,
		Args: arguments(1, 1),
		// Any other status could block the agent.
		Annotations: map[string]string{failureStatus: "0"},
		RunE: c.action(func(ctx context.Context, args []string) error {
			signal.Ignore(syscall.SIGPIPE)
			agent, err := hooks.Find(args[0])
			if err != nil {
				return err
			}
			opts.Client, opts.Sandbox, opts.Config = c.client, c.sandboxFlag, c.configFlag
			return agent.Answer(ctx, os.Stdin, os.Stdout, opts)
		}),
	}
	durationFlag(cmd, "deadline", deadlineUsage, func(d time.Duration) { opts.Deadline = d })
	durationFlag(cmd, "expire", "give up a call that has not ended after `DURATION` (default 15m)", func(d time.Duration) { opts.Expiry = d })
	cmd.AddCommand(hookInstallCommand(c), hookUninstallCommand(c))
	return cmd
}

func hookInstallCommand(c *cli) *cobra.Command {
	setup := hooks.Setup{Deadline: hooks.DefaultDeadline}
	cmd := &cobra.Command{
		Use:   "install AGENT",
		Short: "Add the hooks to the agent's settings for this project",
		Long:  "Add the hooks to the agent's settings for this project, and keep all else there.\nIt is safe to repeat. AGENT is claude, gemini or codex.",
		Example: `  snapfs hook install gemini
  snapfs hook install claude --local --worktrees`,
	}
	c.editHooks(cmd, "Installed the hooks in", "The hooks were already in", func(agent hooks.Agent, file string) (changed bool, err error) {
		if setup.Deadline <= 0 {
			return false, usagef("the deadline must be more than zero")
		}
		if c.sandboxFlag != "" {
			return false, usagef("hooks record in the sandbox where the agent works; leave out -s")
		}
		if setup.Program, err = ownCommand(); err != nil {
			return false, err
		}
		if c.storeFlag != "" {
			setup.Flags = append(setup.Flags, "--store", c.client.Store)
		}
		if c.configFlag != "" {
			config, err := filepath.Abs(c.configFlag)
			if err != nil {
				return false, err
			}
			setup.Flags = append(setup.Flags, "--config", config)
		}
		if changed, err = agent.Install(file, setup); changed {
			c.hint("%s\nAfter its first call, \"snapfs log\" shows the steps.", agent.Advice)
		}
		return changed, err
	})
	cmd.Flags().BoolVar(&setup.Worktrees, "worktrees", false, "make Claude Code's worktrees sandboxes, ignored files included")
	durationFlag(cmd, "deadline", deadlineUsage, func(d time.Duration) { setup.Deadline = d })
	return cmd
}

func hookUninstallCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "uninstall AGENT",
		Short:   "Take the hooks out of the agent's settings; their steps stay",
		Example: "  snapfs hook uninstall claude",
	}
	c.editHooks(cmd, "Removed the hooks from", "There were no hooks of snapfs in", hooks.Agent.Uninstall)
	return cmd
}

// editHooks completes a command that changes an agent's settings.
func (c *cli) editHooks(cmd *cobra.Command, done, needless string, edit func(hooks.Agent, string) (bool, error)) {
	local := cmd.Flags().Bool("local", false, "use Claude Code's settings.local.json, which is not shared")
	cmd.Args = arguments(1, 1)
	cmd.RunE = c.action(func(_ context.Context, args []string) error {
		agent, err := hooks.Find(args[0])
		if err != nil {
			return err
		}
		file, err := agent.Settings(client.WorkingDir(), os.Getenv("HOME"), *local)
		if err != nil {
			return err
		}
		changed, err := edit(agent, file)
		if err != nil {
			return err
		}
		if !changed {
			done = needless
		}
		return c.print(map[string]any{"agent": agent.Name, "path": file, "changed": changed},
			func(p *render.Printer) { p.Line(done + " " + phrase.Quote(file)) })
	})
}

// ownCommand names this program for a shell: plainly if PATH finds it, since
// settings are shared with other machines.
func ownCommand() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	onPath, _ := exec.LookPath("snapfs") // if there is none, Stat says so
	a, errA := os.Stat(self)
	b, errB := os.Stat(onPath)
	if errA == nil && errB == nil && os.SameFile(a, b) {
		return "snapfs", nil
	}
	return self, nil
}
