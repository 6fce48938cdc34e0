package main

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/agent/hooks"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

const (
	// completionPatience is how long a key press may wait for the daemon.
	completionPatience = time.Second
	// Tags are sought among the newest taggedRevisions, and numberedRevisions are offered.
	taggedRevisions, numberedRevisions = 1000, 30
)

func completionCommand(*cli) *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print a completion script for bash, zsh or fish",
		Long:  "Print a completion script for bash, zsh or fish. While the daemon runs, the names\nof sandboxes and revisions complete too.",
		Example: `  source <(snapfs completion bash)
  snapfs completion fish > ~/.config/fish/completions/snapfs.fish`,
		Args:      arguments(1, 1),
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(os.Stdout, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(os.Stdout)
			case "fish":
				return cmd.Root().GenFishCompletion(os.Stdout, true)
			}
			return usagef("there is no script for %s; the choices are bash, zsh and fish", phrase.Quote(args[0]))
		},
	}
}

// addCompletions goes by the words that stand for arguments in a command's
// usage, so that a new command needs nothing of its own.
func (c *cli) addCompletions(cmd *cobra.Command) {
	if !cmd.HasParent() {
		_ = cmd.RegisterFlagCompletionFunc("sandbox", c.asking(c.sandboxNames)) // the flag exists
	}
	if cmd.Flags().Lookup("at") != nil {
		_ = cmd.RegisterFlagCompletionFunc("at", c.asking(c.revisions))
	}
	if cmd.ValidArgs == nil && cmd.ValidArgsFunction == nil && cmd.HasParent() {
		cmd.ValidArgsFunction = c.completeArgument
	}
	for _, sub := range cmd.Commands() {
		c.addCompletions(sub)
	}
}

func (c *cli) completeArgument(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	words := strings.Fields(strings.Replace(cmd.Use, "[flags]", "", 1))[1:]
	switch {
	case len(words) == 0:
		return nil, cobra.ShellCompDirectiveNoFileComp
	case len(args) >= len(words) || slices.Contains(os.Args[:len(os.Args)-1], "--"):
		return nil, cobra.ShellCompDirectiveDefault
	}
	switch strings.Trim(words[len(args)], "[]") {
	case "REV", "N":
		return c.asking(c.revisions)(cmd, args, prefix)
	case "AGENT":
		return hooks.Names(), cobra.ShellCompDirectiveNoFileComp
	}
	return nil, cobra.ShellCompDirectiveDefault
}

// asking completes from the daemon, if one runs and answers at once.
func (c *cli) asking(list func(context.Context) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		answer := make(chan []string, 1)
		go func() {
			defer close(answer)
			_ = c.action(func(context.Context, []string) error { // an error leaves nothing to offer
				c.client.NoStart = true
				answer <- list(context.Background())
				return nil
			})(cmd, args)
		}()
		var found []string
		select {
		case found = <-answer:
		case <-time.After(completionPatience):
		}
		return slices.DeleteFunc(found, func(s string) bool { return !strings.HasPrefix(s, prefix) }),
			cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func (c *cli) sandboxNames(ctx context.Context) (found []string) {
	all, _ := client.Do(ctx, c.client, api.CallList, api.Empty{})
	for _, s := range all {
		found = append(found, described(s.Name, string(s.Source)))
	}
	return found
}

func (c *cli) revisions(ctx context.Context) []string {
	found := []string{described("base", "what the source last had in common")}
	log, _ := client.Do(ctx, c.client, api.CallLog, api.LogRequest{Target: c.target, Limit: taggedRevisions})
	for i, checkpoint := range slices.Backward(log) {
		about := checkpoint.Kind + " " + checkpoint.Message
		if checkpoint.Message == "" && checkpoint.StepDetails != nil {
			about += checkpoint.Tool
		}
		if len(log)-i <= numberedRevisions {
			found = append(found, described(strconv.Itoa(checkpoint.Number), about))
		}
		for _, tag := range checkpoint.Tags {
			found = append(found, described(tag, about))
		}
	}
	return found
}

func described(word, about string) string {
	return cobra.CompletionWithDesc(word, term.Truncate(strings.Join(strings.Fields(term.Visible(about)), " "), 60))
}
