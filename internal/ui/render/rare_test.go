package render

import (
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

// These states are hard to bring about in a script, and each must be told to the user.
func TestRareStatesAreTold(t *testing.T) {
	step := func(details api.StepDetails) api.Checkpoint {
		details.Tool, details.Environment = "Bash", "host"
		return api.Checkpoint{Number: 4, Kind: "step", Time: noon(), StepDetails: &details}
	}
	withFolds := func(folds ...api.Fold) func(*Printer) {
		c := step(api.StepDetails{Overlaps: true})
		c.Summary = &api.Summary{Folds: folds}
		return func(p *Printer) { p.Step(c) }
	}
	added := api.Counts{Added: 1}
	rewritten := api.GitEvent{Kind: api.GitIndex, Text: "index rewritten"}
	for want, write := range map[string]func(*Printer){
		"[given up]":                func(p *Printer) { p.Log([]api.Checkpoint{{Kind: "manual", Time: noon(), GivenUp: true}}) },
		"incomplete after":          func(p *Printer) { p.Checkpoint(step(api.StepDetails{Incomplete: true, ExitCode: 1})) },
		"gone on in the background": func(p *Printer) { p.Checkpoint(step(api.StepDetails{Background: true})) },
		"recorded first":            func(p *Printer) { p.Checkpoint(step(api.StepDetails{Overlaps: true})) },
		"2 (codex)":                 func(p *Printer) { p.Checkpoint(step(api.StepDetails{Turn: 2, Agent: "codex"})) },
		"overlaps another step":     withFolds(),
		"and 2 more (3 files deleted)": withFolds(api.Fold{Path: ".git/", Git: true, Counts: api.Counts{Deleted: 3},
			Events: slices.Repeat([]api.GitEvent{rewritten}, shownEvents+2)}),
		"git and ignored": withFolds(slices.Repeat([]api.Fold{{Path: "lib/.git/", Git: true, Counts: added}}, shownFolds+1)...),
		"* broken": func(p *Printer) {
			p.Project([]api.ProjectSandbox{{Sandbox: api.Sandbox{Name: "broken"}, Current: true}})
		},
		"broken: its record is lost": func(p *Printer) {
			p.Project([]api.ProjectSandbox{{Sandbox: api.Sandbox{Name: "broken", Problem: "its record is lost"}}})
		},
		"<=7": func(p *Printer) {
			p.Blame(api.Blame{Lines: []api.BlamedLine{{Line: 1, Checkpoint: new(7), OrEarlier: true}}})
		},
		"no patch can show":           func(p *Printer) { p.Hunk(api.Hunk{Kind: api.HunkFile}) },
		"a program that links snapfs": func(p *Printer) { p.Owner(api.Owner{Linked: true}) },
	} {
		if got := printed(t, term.Stream{}, write); !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}
