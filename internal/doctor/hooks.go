package doctor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/internal/agent/hooklog"
	"github.com/snapfs-go/snapfs/internal/agent/hooks"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// hooks checks agents' hooks for the working directory, and the store's log of their failures.
func (p Patient) hooks(ctx context.Context) Finding {
	dir := client.WorkingDir()
	// Without a daemon, or without one sandbox for this directory, its files are checked alone.
	sandbox, _ := client.Do(ctx, client.Client{Store: p.Store, NoStart: true}, api.CallLocate, api.Target{Cwd: api.Text(dir)})
	var lines, fixes []string
	for _, state := range hooks.Examine(p.Store, dir, sandbox) {
		line := state.Agent + ": never heard from here"
		if !state.LastHeard.IsZero() {
			line = state.Agent + ": last heard from at " + state.LastHeard.Format(time.DateTime)
		}
		if state.Problem != "" {
			line += "; " + state.Problem
		}
		if state.Fix != "" {
			fixes = append(fixes, state.Fix)
		}
		lines = append(lines, line)
	}
	if len(lines) == 0 {
		lines = []string{"none is installed for this directory"}
	}
	if failures := hooklog.Recent(p.Store); len(failures) > 0 {
		last := failures[len(failures)-1]
		lines = append(lines, fmt.Sprintf("%s in the last day; the last, in %s:\n%s",
			phrase.Count(len(failures), "failure"), phrase.Quote(string(last.Dir)), last.Message))
		fixes = append(fixes, "mend the causes that "+phrase.Quote(hooklog.Path(p.Store))+" lists, and remove it")
	}
	found := fine("%s", strings.Join(lines, "\n"))
	if len(fixes) > 0 {
		found.Level, found.Fix = Warn, strings.Join(fixes, "\n")
	}
	return found
}
