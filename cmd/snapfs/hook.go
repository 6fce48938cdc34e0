package main

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/agent/hooklog"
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
gemini, codex or opencode.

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
	cmd.Flags().BoolVar(&opts.UserWide, "user", false, "make no sandbox of a directory that is not in a project")
	cmd.AddCommand(hookInstallCommand(c), hookUninstallCommand(c))
	return cmd
}

func hookInstallCommand(c *cli) *cobra.Command {
	setup := hooks.Setup{Deadline: hooks.DefaultDeadline}
	var scope hookScope
	cmd := &cobra.Command{
		Use:   "install AGENT",
		Short: "Add the hooks to the agent's settings",
		Long: `Add the hooks to the agent's settings for this project, or with --user for all
your projects, and keep all else there. It is safe to repeat. AGENT is claude,
gemini, codex or opencode.`,
		Example: `  snapfs hook install gemini --user
  snapfs hook install claude --local --worktrees`,
		Args: arguments(1, 1),
		RunE: c.action(func(ctx context.Context, args []string) error {
			agent, files, err := scope.find(args[0])
			if err != nil {
				return err
			}
			setup.UserWide = scope.user
			if err := c.completeSetup(&setup); err != nil {
				return err
			}
			install := func(file string) (bool, error) { return agent.Install(file, setup) }
			if err := c.editHooks(agent, files, "Installed the hooks in", "The hooks were already in", install); err != nil {
				return err
			}
			c.console.Note(agent.Advice)
			if !scope.user && slices.ContainsFunc(files, func(file string) bool { return hooks.Untracked(ctx, file) }) {
				c.console.Note(`git does not track these settings, so "git stash -u" or "git clean" would take the hooks away; commit them, or use --user`)
			}
			c.hint(`After its first call, "snapfs log" shows the steps.`)
			return nil
		}),
	}
	scope.addFlags(cmd)
	cmd.Flags().BoolVar(&setup.Worktrees, "worktrees", false, "make Claude Code's worktrees sandboxes, ignored files included")
	durationFlag(cmd, "deadline", deadlineUsage, func(d time.Duration) { setup.Deadline = d })
	return cmd
}

// completeSetup checks the flags of an install, and adds the command that the hooks run.
func (c *cli) completeSetup(setup *hooks.Setup) (err error) {
	if setup.Deadline <= 0 {
		return usagef("the deadline must be more than zero")
	}
	if c.sandboxFlag != "" {
		return usagef("hooks record in the sandbox where the agent works; leave out -s")
	}
	if c.storeFlag != "" {
		setup.Flags = append(setup.Flags, "--store", c.client.Store)
	}
	if c.configFlag != "" {
		config, err := filepath.Abs(c.configFlag)
		if err != nil {
			return err
		}
		setup.Flags = append(setup.Flags, "--config", config)
	}
	setup.Program, err = ownCommand()
	return err
}

func hookUninstallCommand(c *cli) *cobra.Command {
	var scope hookScope
	cmd := &cobra.Command{
		Use:     "uninstall AGENT",
		Short:   "Take the hooks out of the agent's settings; their steps stay",
		Example: "  snapfs hook uninstall claude",
		Args:    arguments(1, 1),
		RunE: c.action(func(_ context.Context, args []string) error {
			agent, files, err := scope.find(args[0])
			if err != nil {
				return err
			}
			return c.editHooks(agent, files, "Removed the hooks from", "There were no hooks of snapfs in", func(file string) (bool, error) {
				changed, err := agent.Uninstall(file)
				if err != nil {
					return false, err
				}
				return changed, hooklog.ForgetSettings(c.client.Store, file)
			})
		}),
	}
	scope.addFlags(cmd)
	return cmd
}

// hookScope says which of an agent's settings are meant.
type hookScope struct{ local, user bool }

func (s *hookScope) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&s.local, "local", false, "use Claude Code's settings.local.json, which is not shared")
	cmd.Flags().BoolVar(&s.user, "user", false, "use your own settings, which apply to all your projects")
}

// find returns the agent of that name, and its files of settings.
func (s hookScope) find(name string) (agent hooks.Agent, files []string, err error) {
	if agent, err = hooks.Find(name); err != nil {
		return agent, nil, err
	}
	if !s.user {
		files, err = agent.ProjectSettings(client.WorkingDir(), s.local)
		return agent, files, err
	}
	if s.local {
		return agent, nil, usagef("--local is for one project, and --user for all; choose one")
	}
	file, err := agent.UserSettings()
	return agent, []string{file}, err
}

// editHooks edits each file of settings, and says what became of it.
func (c *cli) editHooks(agent hooks.Agent, files []string, done, needless string, edit func(file string) (bool, error)) error {
	var lines []string
	anyChanged := false
	for _, file := range files {
		changed, err := edit(file)
		if err != nil {
			for _, line := range lines {
				c.console.Note(line)
			}
			return err
		}
		outcome := needless
		if changed {
			outcome, anyChanged = done, true
		}
		lines = append(lines, outcome+" "+phrase.Quote(file))
	}
	return c.print(map[string]any{"agent": agent.Name, "path": files[0], "paths": files, "changed": anyChanged}, func(p *render.Printer) {
		for _, line := range lines {
			p.Line(line)
		}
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
