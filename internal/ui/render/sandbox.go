package render

import (
	"fmt"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/term"
	"github.com/snapfs-go/snapfs/internal/ui/units"
)

// Sandboxes prints a table of sandboxes.
func (p *Printer) Sandboxes(all []api.Sandbox) {
	if len(all) == 0 {
		return
	}
	rows := [][]string{p.header("NAME", "STATE", "STRATEGY", "HEAD", "SOURCE", "PATH")}
	for _, s := range all {
		rows = append(rows, []string{phrase.Quote(s.Name), p.state(s), oneLine(s.Strategy), fmt.Sprint(s.Head), p.place(s.Source), p.place(s.Path)})
	}
	p.table("", rows)
	for _, s := range all {
		if s.Problem != "" {
			p.printf("%s: %s\n", p.paint(term.Red, phrase.Quote(s.Name)), p.problem(s))
		}
	}
}

// problem words a sandbox's problem, with its advice aimed at that sandbox.
func (p *Printer) problem(s api.Sandbox) string {
	scope := p.stream.Scope
	scope.Sandbox = s.Name
	return scope.Complete(term.Visible(s.Problem))
}

func (p *Printer) state(s api.Sandbox) string {
	switch {
	case s.Problem != "":
		return p.paint(term.Red, "problem")
	case s.Mounted:
		return p.paint(term.Green, "mounted")
	default:
		return "unmounted"
	}
}

// Status prints one sandbox's state.
func (p *Printer) Status(s api.Status) {
	source, head, store := p.place(s.Source), fmt.Sprint(s.Head), units.Bytes(s.StoreBytes)
	if s.SourceMoved {
		source += p.paint(term.Yellow, p.advise(` (has moved on: "snapfs update" brings its changes in)`))
	}
	if s.Unsaved {
		head += ", with changes since"
	}
	if s.RunningSteps > 0 {
		head += "; " + phrase.Count(s.RunningSteps, "step") + " running"
	}
	if s.MaxSize > 0 {
		store += "; this sandbox may add " + units.Bytes(s.MaxSize) + " in all"
	}
	if s.StoreOutdated {
		store += p.paint(term.Yellow, p.advise(` (in an older format: "snapfs gc --upgrade" makes history smaller)`))
	}
	rows := [][]string{
		{"Sandbox:", p.paint(term.Bold, phrase.Quote(s.Name)) + " (" + oneLine(s.Strategy) + ", " + p.state(s.Sandbox) + ")"},
		{"Path:", p.place(s.Path)},
		{"Source:", source},
		{"Checkpoint:", head},
		{"Store:", store},
	}
	if s.Problem != "" {
		rows = append(rows, []string{"Problem:", p.paint(term.Red, p.problem(s.Sandbox))})
	}
	rows = append(rows, p.watchRows(s.Watches)...)
	rows = append(rows, p.hookRows(s.Hooks)...)
	if n := len(s.HookFailures); n > 0 {
		last := s.HookFailures[n-1]
		text := fmt.Sprintf("%s in the last day; at %s: %s", phrase.Count(n, "failure"), p.when(last.Time), oneLine(last.Message))
		rows = append(rows, []string{"Hooks:", p.paint(term.Red, text)})
	}
	p.table("", rows)
	p.printf("\n")
	p.uncommitted(s.Uncommitted)
	p.statusOverlaps(s.Overlaps)
	if len(s.Conflicts) > 0 {
		p.printf("\nTo be resolved before a commit:\n")
	}
	for _, path := range s.Conflicts {
		p.printf("  %s  %s\n", p.paint(term.Red, "conflict"), phrase.Quote(string(path)))
	}
}

func (p *Printer) uncommitted(s api.Summary) {
	switch {
	case s.Total() > 0:
		p.printf("Uncommitted: %s\n", p.tally(s.Counts, s.Sample))
	case len(s.Folds) > 0:
		p.printf("Uncommitted:\n")
	default:
		p.printf("Nothing to commit.\n")
	}
	p.changeList(s.Sample)
	if more := s.Total() - len(s.Sample); more > 0 {
		p.printf("  and %d more %s\n", more, p.paint(term.Dim, p.advise(`("snapfs diff --stat" lists them)`)))
	}
	for _, f := range s.Folds {
		p.printf("  %s: %s\n", foldName(f), p.foldText(f, false, listedEvents))
	}
}

// Transfer sums up a push or a pull in a line that starts with done.
func Transfer(done string, t api.Transfer) string {
	if t.UpToDate && t.Objects == 0 {
		return phrase.Quote(t.Name) + " is up to date."
	}
	return fmt.Sprintf("%s %s up to checkpoint %d: %s, %s.", done, phrase.Quote(t.Name), t.Head, phrase.Count(t.Objects, "object"), units.Bytes(t.Bytes))
}

// RemoteSandboxes prints a table of a remote's sandboxes.
func (p *Printer) RemoteSandboxes(all []api.RemoteSandbox) {
	if len(all) == 0 {
		return
	}
	rows := [][]string{p.header("NAME", "PUSHED")}
	for _, s := range all {
		rows = append(rows, []string{phrase.Quote(s.Name), s.Pushed.Local().Format(time.DateTime)})
	}
	p.table("", rows)
}
