package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/agent/hooks"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func statusCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:     "status",
		Short:   "Show the sandbox's state and what is uncommitted",
		Example: "  snapfs status -s shop",
		Args:    arguments(0, 0),
		RunE: c.action(func(ctx context.Context, _ []string) error {
			status, err := client.Do(ctx, c.client, api.CallStatus, c.target)
			if errors.Is(err, api.ErrNotFound) && c.target.Sandbox == "" {
				c.noteSilentHooks()
			}
			if err != nil {
				return err
			}
			if dir := agentDir(string(c.target.Cwd), status.Sandbox); dir != "" {
				status.Hooks = hooks.Examine(c.client.Store, dir, status.Sandbox)
			}
			defer c.noteStranded(status.Sandbox)
			return c.print(status, func(p *render.Printer) { p.Status(status) })
		}),
	}
}

// agentDir returns where a user in cwd would start an agent to work on a sandbox, or
// "" if its source is not a directory.
func agentDir(cwd string, s api.Sandbox) string {
	switch {
	case s.Path == "" || !filepath.IsAbs(string(s.Source)):
		return ""
	case abspath.Within(cwd, string(s.Source)) || abspath.Within(cwd, string(s.Path)):
		return cwd
	}
	return string(s.Source)
}

// noteSilentHooks says why hooks that are installed here have made no sandbox.
func (c *cli) noteSilentHooks() {
	for _, state := range hooks.Examine(c.client.Store, string(c.target.Cwd), api.Sandbox{}) {
		if state.Problem != "" {
			c.console.Note(fmt.Sprintf("the hooks of %s: %s\n%s", state.Agent, state.Problem, state.Fix))
		} else if state.LastHeard.IsZero() {
			c.console.Note(fmt.Sprintf("the hooks of %s are installed, but were never heard from here", state.Agent))
		}
	}
}
