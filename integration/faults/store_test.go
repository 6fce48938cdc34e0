//go:build linux

package faults

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

const project = `
	mkdir -p dir move build lib
	seq 60 >long; seq 100 140 >move/x; seq 200 240 >move/y; seq 40000 >big
	echo b >dir/b; echo c >dir/c; echo out >build/out; echo /build/ >.gitignore
	ln -s long link; ln dir/b twin; echo l >lib/l
	git add -A; git commit -qm first; seq 61 >long; git commit -qam second; git gc -q`

func TestCommandsSurviveAFailingDisk(t *testing.T) {
	testenv.FUSE(t)
	testenv.Program(t, "git", "git")
	const plain = "git init -qb main work/source; cd work/source;" + project
	const linked = "git init -qb main work/main; cd work/main;" + project + "; git worktree add -qb side ../source"
	for name, c := range map[string]struct {
		strategy, source string
		reftable         bool
	}{
		"a mount":           {strategy: "snapshot", source: plain},
		"a copy":            {strategy: "filesystem_copy", source: plain},
		"a linked worktree": {strategy: "snapshot", source: linked},
		"reftables":         {strategy: "snapshot", source: linked, reftable: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var env []string
			if c.reftable {
				env = []string{"PATH=" + testenv.CurrentGit(t) + ":" + os.Getenv("PATH"), "GIT_DEFAULT_REF_FORMAT=reftable"}
			}
			rehearse(t, env, func(p *play) {
				p.sh(".", c.source)
				do(p, p.Create, api.CreateRequest{
					Caller: p.caller(), Name: "one", Source: api.Text(p.path("work/source")), Dir: api.Text(p.path("work/one")), Strategy: c.strategy,
				})
				for _, part := range []func(*play){working, looking, forking, choosing, merging, travelling} {
					part(p)
				}
			})
		})
	}
}

var one, two = api.Target{Sandbox: "one"}, api.Target{Sandbox: "two"}

func (p *play) caller() api.Caller { return api.Caller{Config: api.Text(p.path("none.toml"))} }

func (p *play) agent() api.Target {
	return api.Target{Sandbox: "one", Cwd: api.Text(p.path("work/one"))}
}

func paths(names ...string) []api.Text { return rawtext.List(names) }

// written turns a call that writes to a stream into one that returns the text.
func written[Q, R any](call func(context.Context, Q, io.Writer) (R, error)) func(context.Context, Q) (string, error) {
	return func(ctx context.Context, req Q) (string, error) {
		var text strings.Builder
		_, err := call(ctx, req, &text)
		return text.String(), err
	}
}

// tool records a script as an agent's tool call, and tags its step.
func (p *play) tool(tag, script string) {
	p.t.Helper()
	call := api.HookRequest{Target: p.agent(), Caller: p.caller(), Session: "s", Call: tag, Tool: tag, HookDetails: api.HookDetails{Agent: "claude"}}
	call.Event = api.HookBegin
	p.must(p.Hook(p.t.Context(), call))
	p.sh("work/one", script)
	call.Event = api.HookEnd
	p.must(p.Hook(p.t.Context(), call))
	do(p, p.Notes().Tag, api.TagRequest{Target: one, Name: tag})
}

func (p *play) prompt(text string) {
	p.t.Helper()
	do(p, p.Hook, api.HookRequest{Target: p.agent(), Caller: p.caller(), Session: "s", Event: api.HookSettle,
		HookDetails: api.HookDetails{Agent: "claude", Prompted: true, Prompt: text}})
}

func (p *play) must(_ any, err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func working(p *play) {
	p.prompt("edit")
	p.tool("edited", `sed -i 's/^2$/two/; s/^58$/fifty-eight/' long; echo new >new; rm dir/c; mkdir -p build; echo more >build/more; echo x >>big`)
	p.tool("moved", `git mv move moved; echo z >>moved/x; git add -A; git commit -qm moved`)
	p.prompt("regret")
	p.tool("regretted", `echo regret >dir/regret; echo again >>new`)
	p.tool("wasted", `rm -r lib`)
	do(p, p.Undo, api.UndoRequest{Target: one, Turn: "last"})
	p.prompt("go on")

	step := do(p, p.BeginStep, api.BeginStepRequest{Target: one, Caller: p.caller(), Tool: "failing"})
	p.sh("work/one", `echo broken >dir/b`)
	p.must(p.EndStep(p.t.Context(), api.EndStepRequest{ID: step.ID, ExitCode: 1, Rollback: true}))
	p.sh("work/one", `echo saved >saved; ln -sf big link`)
	do(p, p.Checkpoint, api.CheckpointRequest{Target: one})
	do(p, p.Notes().Tag, api.TagRequest{Target: one, Name: "saved"})
}

func looking(p *play) {
	ask(p, p.Status, one)
	ask(p, p.List, api.Empty{})
	for _, listing := range []api.Listing{{Fold: true, Lines: true}, {Hunks: true}, {Sides: true, MaxContent: 100, Paths: paths("new")}, {Globs: paths("*/x")}} {
		ask(p, p.Diff, api.DiffRequest{Target: one, Listing: listing})
	}
	ask(p, p.Diff, api.DiffRequest{Target: one, Of: "moved", Listing: api.Listing{Fold: true}})
	ask(p, p.Diff, api.DiffRequest{Target: one, Turn: "1"})
	ask(p, written(p.Patch), api.DiffRequest{Target: one, From: "0", To: "saved"})
	ask(p, p.Show, api.ShowRequest{Target: one, Rev: "moved", Listing: api.Listing{Fold: true}})
	ask(p, p.Log, api.LogRequest{Target: one, Paths: paths("moved/x"), Summaries: true})
	ask(p, p.Log, api.LogRequest{Target: one, Globs: paths("lo*"), Until: "moved"})
	ask(p, p.Turns, api.LogRequest{Target: one, Summaries: true})
	ask(p, p.Turns, api.LogRequest{Target: one, Paths: paths("long")})
	ask(p, p.Blame, api.BlameRequest{Target: one, Path: "moved/x"})
	ask(p, written(p.Read), api.FileRequest{Target: one, Rev: "edited", Path: "big"})
	ask(p, func(ctx context.Context, req api.ExportRequest) (api.Empty, error) {
		return p.Tar(ctx, req, io.Discard)
	}, api.ExportRequest{Target: one, Rev: "edited"})
	ask(p, p.Bisect, api.BisectRequest{Target: one, Good: "0", Bad: "edited", Runs: []api.BisectRun{{At: "edited", ExitCode: 1}, {At: "0"}}})
	ask(p, p.Environment, api.EnvironmentRequest{Target: one})
	do(p, p.Notes().Comment, api.CommentRequest{Target: one, Path: "long", Line: 2, Text: "why?"})
	do(p, p.Export, api.ExportRequest{Target: one, Rev: "edited", Dir: api.Text(p.path("work/export"))})
}

func forking(p *play) {
	do(p, p.Fork, api.ForkRequest{Target: one, Name: "two", At: "moved", Dir: api.Text(p.path("work/two"))})
	p.sh("work/two", `sed -i 's/^20$/twenty/' long; mv moved/y moved/z; echo other >other`)
	ask(p, p.Projects().List, one)
	ask(p, p.Status, two)
	ask(p, p.Diff, api.DiffRequest{Target: one, Against: "two"})
	do(p, p.Take, api.TakeRequest{Target: one, From: "two", Paths: paths("other")})
	do(p, p.Take, api.TakeRequest{Target: one, From: "two"})
	refused(p, p.Remove, api.RemoveRequest{Target: two})
	do(p, p.Remove, api.RemoveRequest{Target: two, Force: true})
}

func choosing(p *play) {
	hunk := func(n int) []string {
		diff := ask(p, p.Diff, api.DiffRequest{Target: one, Listing: api.Listing{Hunks: true, Paths: paths("long")}})
		return []string{diff.Changes[0].Hunks[n].ID}
	}
	do(p, p.Restore, api.RestoreRequest{Target: one, Rev: "base", Hunks: hunk(1), Summary: true})
	ask(p, p.Commit, api.CommitRequest{Target: one, Hunks: hunk(0), DryRun: true, Preview: true})
	do(p, p.Commit, api.CommitRequest{Target: one, Hunks: hunk(0)})
	do(p, p.Commit, api.CommitRequest{Target: one, Paths: paths("new", "dir")})
	do(p, p.Notes().Tag, api.TagRequest{Target: one, Name: "landed"})
	do(p, p.Undo, api.UndoRequest{Target: one, Rev: "landed"})
	do(p, p.Restore, api.RestoreRequest{Target: one, Rev: "0", Paths: paths("dir", "new"), Changes: true})
	do(p, p.Restore, api.RestoreRequest{Target: one, Rev: "saved", Summary: true})
	// A try that fails may have written the branch, and the next one then lists no changes.
	branch := func(ctx context.Context, req api.CommitRequest) (string, error) {
		out, err := p.Commit(ctx, req)
		if err != nil {
			return "", err
		}
		return out.Branch.Commit, nil
	}
	do(p, branch, api.CommitRequest{Target: one, Branch: new(api.Text("work")), Message: "work", Environ: rawtext.List(p.environ())})
}

func merging(p *play) {
	p.sh("work/source", `sed -i 's/^40$/forty/' long; echo mine >>move/y; git tag mine; git branch mine-too`)
	ask(p, p.Status, one)
	do(p, p.Update, one)
	p.sh("work/source", `sed -i 's/^58$/mine/' long`)
	refused(p, p.Commit, api.CommitRequest{Target: one})
	do(p, p.Update, one)
	ask(p, p.Status, one)
	refused(p, p.Commit, api.CommitRequest{Target: one})
	p.sh("work/one", `seq 5 >long`)

	trial := do(p, p.BeginStep, api.BeginStepRequest{Target: one, Caller: p.caller(), NoStep: true, Hold: true, Trial: &api.Trial{Commit: &api.CommitRequest{}}})
	do(p, p.Commit, api.CommitRequest{Target: one, Trial: trial.ID})
	p.must(p.EndStep(p.t.Context(), api.EndStepRequest{ID: trial.ID}))
	do(p, p.Notes().Tag, api.TagRequest{Target: one, Name: "all"})
	do(p, p.Undo, api.UndoRequest{Target: one, Rev: "all"})
	do(p, p.Commit, api.CommitRequest{Target: one})
}

func travelling(p *play) {
	remote := api.Remote{URL: api.Text(p.path("remote"))}
	do(p, p.Push, api.PushRequest{Target: one, Remote: remote})
	pull := api.PullRequest{Caller: p.caller(), Remote: remote, Name: "one", As: "two", Dir: api.Text(p.path("work/two")), Source: api.Text(p.path("work/source"))}
	do(p, p.Pull, pull)
	p.tool("later", `echo later >later`)
	do(p, p.Push, api.PushRequest{Target: one, Remote: remote})
	do(p, p.Pull, pull)
	do(p, p.Remove, api.RemoveRequest{Target: two, Force: true})
	do(p, p.Collect, api.CollectRequest{OlderThanMS: new(int64(0))})
	ask(p, written(p.Read), api.FileRequest{Target: one, Rev: "edited", Path: "long"})
	do(p, p.Remove, api.RemoveRequest{Target: one, Force: true})
}
