// Package doctor finds what a machine or a store lacks, and says how to mend it.
// It starts no daemon and no container, and leaves nothing changed.
package doctor

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

// patience is how long one check may take: what it asks may hang.
const patience = 5 * time.Second

// Patient is what is examined, beside this machine.
type Patient struct {
	Store         string
	ClientVersion string
}

// Level is how bad a finding is.
type Level string

// The levels. A warning is about something that only some uses need.
const (
	OK   Level = "ok"
	Warn Level = "warn"
	Fail Level = "fail"
)

// Finding is the result of one check.
type Finding struct {
	Name   string `json:"name"`
	Level  Level  `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

func fine(format string, args ...any) Finding {
	return Finding{Level: OK, Detail: fmt.Sprintf(format, args...)}
}

// explained makes a finding of an error that ends with its own way out.
func explained(level Level, err error, otherwise string) Finding {
	text := phrase.Message(err)
	for _, mark := range []string{"\n", "; "} {
		if detail, fix, ok := strings.Cut(text, mark); ok {
			return Finding{Level: level, Detail: detail, Fix: fix}
		}
	}
	return Finding{Level: level, Detail: text, Fix: otherwise}
}

// Findings are the results of all checks, always in the same order.
type Findings []Finding

// Examine runs every check.
func Examine(ctx context.Context, p Patient) Findings {
	checks := []struct {
		name string
		run  func(context.Context) Finding
		hung string
	}{
		{"programs", p.programs, ""},
		{"fuse", p.fuse, ""},
		{"allow_other", allowOther, ""},
		{"namespaces", namespaces, ""},
		{"git", program("git", "update needs it when both sides have commits", "install git"), ""},
		{"engine", engine, "restart the container engine, or point DOCKER_HOST at one that answers"},
		{"devcontainer", program("devcontainer", "only a project with a devcontainer needs it", "npm install -g @devcontainers/cli"), ""},
		{"store", p.store, "check the disk that holds the store"},
		{"format", p.format, "check the disk that holds the store"},
		{"mounts", mounts, "a mount's daemon is stuck or stopped: continue it, or end it"},
		{"daemon", p.daemon, "end the daemon, whose pid is in the store's daemon.log; the next command starts another"},
		{"hooks", p.hooks, ""},
		{"watches", p.watches, ""},
	}
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	scope := advice.Scope{Store: advice.StoreUnlessDefault(p.Store)}
	findings := make(Findings, len(checks))
	var all sync.WaitGroup
	for i, check := range checks {
		done := make(chan Finding, 1)
		go func() { done <- check.run(ctx) }()
		all.Go(func() {
			select {
			case findings[i] = <-done:
			case <-time.After(patience):
				findings[i] = Finding{Level: Warn, Detail: "no answer within " + patience.String(), Fix: check.hung}
			}
			findings[i].Name, findings[i].Fix = check.name, scope.Complete(findings[i].Fix)
		})
	}
	all.Wait()
	return findings
}

// Failed counts the checks that failed.
func (all Findings) Failed() (n int) {
	for _, f := range all {
		if f.Level == Fail {
			n++
		}
	}
	return n
}

// Print writes a line for each finding, with its fix beneath.
func (all Findings) Print(out term.Stream) {
	const nameWidth, indent = 14, "                    "
	styles := map[Level]term.Style{OK: term.Green, Warn: term.Yellow, Fail: term.Red}
	for _, f := range all {
		text := f.Detail
		if f.Fix != "" {
			text += "\nfix: " + f.Fix
		}
		fmt.Fprintf(out, "%s%s%s\n", term.Pad(out.Paint(styles[f.Level], string(f.Level)), len(indent)-nameWidth),
			term.Pad(f.Name, nameWidth), strings.ReplaceAll(term.Visible(text), "\n", "\n"+indent))
	}
}
