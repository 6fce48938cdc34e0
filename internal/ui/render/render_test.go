package render

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

func noon() time.Time { return time.Date(2026, 3, 9, 12, 0, 0, 0, time.UTC) }

func printed(t *testing.T, s term.Stream, write func(*Printer)) string {
	t.Helper()
	var out bytes.Buffer
	s.Writer = &out
	p := New(s)
	p.now, p.home = noon(), "/home/me"
	write(p)
	if err := p.Flush(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if want = strings.TrimPrefix(want, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func change(status, path, oldPath string) api.Change {
	c := api.Change{Status: status}
	c.SetPaths(path, oldPath)
	return c
}

func TestNameStatusIsGits(t *testing.T) {
	program, dir := testenv.Program(t, "git", "git"), t.TempDir()
	git := func(args ...string) string {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + dir}
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	names := []string{"plain", "a b", "日本.txt", "new\nline", "\xff", "\x1b[31m", `q"\`, "tab\t", "del\x7f"}
	slices.Sort(names)
	var changes []api.Change
	for _, name := range names {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o644); err != nil {
			t.Fatal(err)
		}
		changes = append(changes, change("added", name, ""))
	}
	git("init")
	git("add", ".")
	expect(t, printed(t, term.Stream{}, func(p *Printer) { p.NameStatus(changes, false) }), git("diff", "--cached", "--name-status"))
	expect(t, printed(t, term.Stream{}, func(p *Printer) { p.NameStatus(changes, true) }), git("diff", "--cached", "--name-status", "-z"))
	expect(t, printed(t, term.Stream{}, func(p *Printer) { p.NameStatus([]api.Change{change("renamed", "b", "a")}, false) }), "R\ta\tb\n")
}

func patchOf(t *testing.T, p *Printer, patch string) {
	t.Helper()
	err := p.Patch(func(w io.Writer) error {
		_, err := io.Copy(w, iotest.OneByteReader(strings.NewReader(patch)))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestPatch(t *testing.T) {
	const patch = "diff --git a/f b/f\n--- a/f\n@@ -1 +1 @@ func\n--- sql\r\n+\x1b[2J\n 日"
	expect(t, printed(t, term.Stream{}, func(p *Printer) { patchOf(t, p, patch) }), patch)
	expect(t, printed(t, term.Stream{Terminal: true, Color: true}, func(p *Printer) { patchOf(t, p, patch) }),
		"\x1b[1mdiff --git a/f b/f\x1b[m\n\x1b[1m--- a/f\x1b[m\n\x1b[36m@@ -1 +1 @@\x1b[m func\n\x1b[31m--- sql^M\x1b[m\n\x1b[32m+^[[2J\x1b[m\n 日\n")
}

func TestNothingActsOnATerminal(t *testing.T) {
	const evil = "\x1b]0;x\a\r\x9b\u009b\u202e"
	changes := []api.Change{change("renamed", evil, evil), change("deleted", evil, "")}
	summary := api.Summary{Counts: countOf(changes), Sample: changes, Folds: []api.Fold{{Path: evil}}}
	c := api.Checkpoint{
		Kind: evil, Message: evil, Tags: []string{evil}, Summary: &summary,
		StepDetails: &api.StepDetails{Tool: evil, Command: []api.Text{evil}, Cwd: evil, Environment: evil},
	}
	sandbox := api.Sandbox{Name: evil, Source: evil, Path: "/home/me/" + evil, Strategy: evil, Problem: evil}
	outcome := api.Outcome{Checkpoint: &c, Diff: api.Diff{Changes: changes}, Conflicts: []api.Conflict{{Path: evil, Reason: evil}}}
	got := printed(t, term.Stream{Terminal: true}, func(p *Printer) {
		p.Line(evil)
		p.Log([]api.Checkpoint{c, {StepDetails: c.StepDetails}})
		p.Checkpoint(c)
		p.Step(c)
		p.NameStatus(changes, false)
		p.Stat(api.Diff{Changes: changes, Folds: summary.Folds})
		p.Sandboxes([]api.Sandbox{sandbox})
		p.Status(api.Status{Sandbox: sandbox, Uncommitted: summary, Conflicts: []api.Text{evil}})
		p.Restored(evil, outcome)
		p.Undone(outcome)
		p.Updated(outcome)
		p.Committed(evil, outcome, true)
		p.Checked(api.Checked{Repairs: []string{evil}, Problems: []api.Problem{{Text: evil, Sandbox: evil, Path: evil}}})
		p.Owner(api.Owner{Socket: evil, Version: evil})
		patchOf(t, p, evil+"\n@@ -1 +1 @@ "+evil+"\n+"+evil)
		if err := p.JSON(c); err != nil {
			t.Error(err)
		}
	})
	if got != term.Visible(got) {
		t.Errorf("control characters got through:\n%q", got)
	}
}

func TestEverySummaryShowsADeletion(t *testing.T) {
	var changes []api.Change
	for i := range 500 {
		changes = append(changes, change("added", fmt.Sprint("new", i), ""))
	}
	gone := change("deleted", "zzz", "")
	changes = append(changes, gone)
	summary := api.Summary{Counts: countOf(changes), Sample: []api.Change{gone, changes[0]}}
	c := api.Checkpoint{Kind: "step", Message: strings.Repeat("long ", 50), Summary: &summary}
	for _, width := range []int{0, 10, 80} {
		for want, write := range map[string]func(*Printer){
			"+500 -1":                         func(p *Printer) { p.Log([]api.Checkpoint{c}) },
			"step 0: 500 added, 1 deleted":    func(p *Printer) { p.Step(c) },
			"1 deleted\n  D  zzz\n  A  new0":  func(p *Printer) { p.Committed("/src", api.Outcome{Diff: api.Diff{Changes: changes}}, false) },
			"Uncommitted: 500 added, 1 delet": func(p *Printer) { p.Status(api.Status{Uncommitted: summary}) },
		} {
			if got := printed(t, term.Stream{Terminal: true, Width: width}, write); !strings.Contains(got, want) {
				t.Errorf("width %d: no %q in\n%s", width, want, got)
			}
		}
	}
}

func TestLog(t *testing.T) {
	edit := []api.Change{change("deleted", "old.go", ""), change("modified", "src/a/long/way/down/cart.go", "")}
	history := []api.Checkpoint{
		{Kind: "create", Time: noon().AddDate(-1, 0, 0)},
		{Number: 9, Kind: "manual", Time: noon().AddDate(0, 0, -1), Message: "before\nmore", Tags: []string{"v1"}, Summary: &api.Summary{}},
		{
			Number: 10, Kind: "step", Time: noon(), StepDetails: &api.StepDetails{Command: []api.Text{"sh", "-c", "a b"}, ExitCode: 3},
			Summary: &api.Summary{Counts: countOf(edit), Sample: edit, Folds: []api.Fold{{Path: "out", Counts: api.Counts{Added: 7}}}},
		},
	}
	expect(t, printed(t, term.Stream{Terminal: true, Width: 80}, func(p *Printer) { p.Log(history) }), `
10  12:00:00      step    sh -c 'a b' [exit 3]  ~1 -1 (old.go, …); out/ +7
 9  Mar  8 12:00  manual  before (v1)           no changes
 0  2025-03-09    create
`)
}

func TestStat(t *testing.T) {
	diff := api.Diff{
		Changes: []api.Change{
			{Status: "modified", Path: "big", Lines: &api.Lines{Added: 400, Deleted: 1}},
			{Status: "renamed", Path: "b", OldPath: "a", Lines: &api.Lines{}},
			{Status: "added", Path: "x.png", Lines: &api.Lines{Binary: true, NewBytes: 2048}},
			{Status: "added", Path: "empty", Directory: true},
		},
		Folds: []api.Fold{{Path: ".git", Git: true, Counts: api.Counts{Deleted: 2}}},
	}
	expect(t, printed(t, term.Stream{Terminal: true, Width: 30}, func(p *Printer) { p.Stat(diff) }), `
 M big    | 401 +++++++++++-
 R a -> b |   0
 A x.png  | binary, 0 B -> 2.0 KiB
 A empty/
2 added, 1 modified, 1 renamed; 400 insertions, 1 deletion
.git/: 2 deleted (--all lists them)
`)
}

func TestOutcomeNamesWhatGitCannotBringBack(t *testing.T) {
	outcome := api.Outcome{Checkpoint: &api.Checkpoint{Number: 4}, Diff: api.Diff{Changes: []api.Change{
		change("modified", ".git/config", ""), change("added", "sub/.git/hooks/pre-push", ""), {Status: "modified", Path: ".git/index", Folded: true},
		{Status: "deleted", Path: "out/a", Ignored: true, Folded: true}, {Status: "deleted", Path: ".env", Ignored: true, Folded: true},
	}, Folds: []api.Fold{
		{Path: ".git/", Git: true, Counts: api.Counts{Modified: 1}}, {Path: "out/", Counts: api.Counts{Deleted: 1}}, {Counts: api.Counts{Deleted: 1}},
	}}}
	expect(t, printed(t, term.Stream{Terminal: true}, func(p *Printer) { p.Committed("/home/me/shop", outcome, false) }), `
Committed to ~/shop as checkpoint 4: 1 added, 1 modified
  M  .git/config
  A  sub/.git/hooks/pre-push
  .git/: 1 modified
  out/: 1 deleted
  ignored files: 1 deleted
  D  .env
`)
}

func TestChecked(t *testing.T) {
	checked := api.Checked{Sandboxes: 1, Checkpoints: 8, Problems: []api.Problem{{Text: "lost", Sandbox: "s", Checkpoints: []int{1, 2, 3, 7}, Path: "f"}}}
	expect(t, printed(t, term.Stream{}, func(p *Printer) { p.Checked(checked) }), `
damaged: lost
  in sandbox s; checkpoints 1-3, 7; path f
Checked 1 sandbox and 8 checkpoints: 1 problem.
`)
}
