// Command snapfs runs tools in sandboxes of a project, and keeps their history.
//
// It is a thin client of the daemon in snapfsd: each command parses, calls and
// prints. To add one, write its file and name it in commands.
package main

import (
	"context"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/sys/helper"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/term"
	"github.com/snapfs-go/snapfs/internal/version"
)

// The groups of commands in the help.
const (
	groupSandboxes = "Sandboxes"
	groupHistory   = "History"
	groupSource    = "The source"
	groupRemotes   = "Remotes"
	groupAgents    = "Coding agents"
	groupStore     = "The store"
)

type entry struct {
	name, group string
	build       func(*cli) *cobra.Command
}

func commands() []entry {
	return []entry{
		{"run", groupSandboxes, runCommand},
		{"sql", groupSandboxes, sqlCommand},
		{"env", groupSandboxes, envCommand},
		{"mount", groupSandboxes, mountCommand},
		{"unmount", groupSandboxes, unmountCommand},
		{"fork", groupSandboxes, forkCommand},
		{"ls", groupSandboxes, lsCommand},
		{"use", groupSandboxes, useCommand},
		{"status", groupSandboxes, statusCommand},
		{"rm", groupSandboxes, rmCommand},
		{"strategies", groupSandboxes, strategiesCommand},

		{"checkpoint", groupHistory, checkpointCommand},
		{"tag", groupHistory, tagCommand},
		{"restore", groupHistory, restoreCommand},
		{"rollback", groupHistory, rollbackCommand},
		{"undo", groupHistory, undoCommand},
		{"log", groupHistory, logCommand},
		{"show", groupHistory, showCommand},
		{"diff", groupHistory, diffCommand},
		{"blame", groupHistory, blameCommand},
		{"bisect", groupHistory, bisectCommand},
		{"take", groupHistory, takeCommand},
		{"cat", groupHistory, catCommand},
		{"write", groupHistory, writeCommand},
		{"export", groupHistory, exportCommand},

		{"review", groupSource, reviewCommand},
		{"commit", groupSource, commitCommand},
		{"update", groupSource, updateCommand},

		{"push", groupRemotes, pushCommand},
		{"pull", groupRemotes, pullCommand},

		{"agent", groupAgents, agentCommand},
		{"comment", groupAgents, commentCommand},
		{"comments", groupAgents, commentsCommand},
		{"hook", groupAgents, hookCommand},
		{"mcp", groupAgents, mcpCommand},

		{"events", groupStore, eventsCommand},
		{"gc", groupStore, gcCommand},
		{"fsck", groupStore, fsckCommand},
		{"daemon", groupStore, daemonCommand},

		{"bench", "", benchCommand},
		{"doctor", "", doctorCommand},
		{"version", "", versionCommand},
		{"completion", "", completionCommand},
	}
}

func main() {
	helper.RunCounted()
	c := &cli{out: term.Open(os.Stdout), console: term.Console{Stream: term.Open(os.Stderr)}}
	root := rootCommand(c, os.Args[1:])
	cmd, err := root.ExecuteContextC(notify.To(context.Background(), c.console.Listener()))
	os.Exit(c.conclude(cmd, err))
}

func rootCommand(c *cli, args []string) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "snapfs",
		Short: "Run tools in a sandbox of your project, with a checkpoint after each",
		Example: `  snapfs run -- npm install    # in a sandbox of this project, made on first use
  snapfs diff                  # what has changed
  snapfs undo                  # take the last step back
  snapfs commit                # merge the rest into the real files`,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRun: func(*cobra.Command, []string) {
			c.understood = true
			c.scopeAdvice()
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&c.storeFlag, "store", "", "the store's `DIR` (default $SNAPFS_STORE, else $XDG_DATA_HOME/snapfs)")
	flags.StringVarP(&c.sandboxFlag, "sandbox", "s", "", "the sandbox's `NAME` (default $SNAPFS_SANDBOX, else the working directory's)")
	flags.StringVar(&c.configFlag, "config", "", "the `FILE` of settings (default $XDG_CONFIG_HOME/snapfs/config.toml)")
	flags.BoolVar(&c.json, "json", false, "print the result as JSON")

	// Start-up is most of a command's time, so only the one named is built.
	all := commands()
	if i := slices.IndexFunc(all, func(e entry) bool { return len(args) > 0 && e.name == args[0] }); i >= 0 {
		root.CompletionOptions.DisableDefaultCmd = true
		root.AddCommand(all[i].build(c))
		return root
	}
	root.Version = version.String()
	for _, e := range all {
		if e.group != "" && !root.ContainsGroup(e.group) {
			root.AddGroup(&cobra.Group{ID: e.group, Title: e.group + ":"})
		}
		cmd := e.build(c)
		cmd.GroupID = e.group
		root.AddCommand(cmd)
	}
	c.addCompletions(root)
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Example = "  snapfs help restore"
	}
	return root
}
