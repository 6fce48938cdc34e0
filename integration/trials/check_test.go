package trials

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// checkAround makes a checked commit, and runs meanwhile while its script waits.
func checkAround(t *testing.T, w *clitest.World, meanwhile string) (status int, said string) {
	w.Sh("mkfifo $T/go")
	cmd := w.Command("snapfs", "commit", "--check", "echo running; cat $T/go")
	stderr, err := cmd.StderrPipe()
	disktest.Must(t, err)
	disktest.Must(t, cmd.Start())
	output := bufio.NewReader(stderr)
	line, _ := output.ReadString('\n')
	if line != "running\n" {
		t.Fatalf("the check began with %q", line)
	}
	w.Sh(meanwhile + "\n: >$T/go")
	rest, _ := io.ReadAll(output)
	_ = cmd.Wait()
	expect(t, "forks", len(forksIn(t, w)), 0)
	return cmd.ProcessState.ExitCode(), string(rest)
}

func TestWhatHappensDuringACheck(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		meanwhile string
		status    int
		// uncommitted is what diff lists afterwards.
		uncommitted string
	}{
		"an edit elsewhere": {"echo >>.gitignore", 3, "M\tn"},
		"a new file":        {"touch new", 3, "M\tn"},
		"a git commit":      {"git commit -q --allow-empty -m more", 3, "M\tn"},
		"another commit":    {"echo 1 >$M/other; snapfs commit other", 3, "M\tn"},
		"ignored files": {`echo >>node_modules/test.sh; touch node_modules/new
			mkdir -p ~/.config/git; echo '*.swp' >~/.config/git/ignore; touch .n.swp`, 0, ""},
		"a refreshed index": {"touch -d 2001-01-01 n; cp .git/index $T; git status; if cmp .git/index $T/index; then exit 1; fi", 0, ""},
		"a fetch":           {"git -C $T/up commit -q --allow-empty -m more; git -C $T/up tag v2; git fetch -q up", 0, ""},
		// The sandbox is not locked, and the collector spares the unsaved state that is being checked.
		"more work": {"echo 2 >$M/n; snapfs run -- touch later; snapfs gc", 0, "A\tlater\nM\tn"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newProject(t)
			w.Sh("git clone -q . $T/up; git remote add up $T/up; snapfs mount . $M; echo 1 >$M/n")
			status, said := checkAround(t, w, c.meanwhile)
			expect(t, "the status after "+said, status, c.status)
			expect(t, "n in the source", w.Sh("cat n"), map[int]string{0: "1", 3: "0"}[c.status])
			expect(t, "what is uncommitted", w.Snapfs("diff", "--name-status"), c.uncommitted)
		})
	}
}

func TestACheckInPlace(t *testing.T) {
	t.Parallel()
	w := newProject(t)
	w.Sh("snapfs mount . --strategy none; echo 1 >n")
	status, _ := checkAround(t, w, "echo 2 >n")
	expect(t, "the status after an edit", status, 3)
	w.Snapfs("commit", "--check", "sh node_modules/test.sh 3 && rm n")
	expect(t, "the files", w.Sh("cat n; snapfs diff --name-status"), "2")
}

func TestAPlanLandsWhatItShowed(t *testing.T) {
	t.Parallel()
	for name, branch := range map[string]*api.Text{"files": nil, "branch": new(api.Text("work"))} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newProject(t)
			w.Sh(`seq 9 >f; git add f; git commit -qm f; snapfs mount . $M; sed -i s/2/mine/ f
				cd $M; sed -i s/8/eight/ f; mkdir -p d/e; ln -s f d/e/link; rm n`)
			c, target := client.Client{Store: w.Store, NoStart: true}, api.Target{Sandbox: "p"}
			commit := func(req api.CommitRequest) (api.Outcome, error) {
				req.Target, req.Branch, req.Environ = target, branch, rawtext.List(w.Command("git").Env)
				return client.Do(t.Context(), c, api.CallCommit, req)
			}
			plan, err := commit(api.CommitRequest{DryRun: true, Preview: true})
			disktest.Must(t, err)

			// The preview outlasts other work, and a collection.
			w.Sh("cp $M/f $T/f; echo unseen >>$M/f; snapfs gc")
			var patch strings.Builder
			_, err = client.Download(t.Context(), c, api.CallPatch, api.DiffRequest{Target: target, Plan: plan.Plan}, &patch)
			disktest.Must(t, err)
			_, err = client.Do(t.Context(), c, api.CallDiff, api.DiffRequest{Target: target, Plan: "unknown"})
			expect(t, "an unknown plan is a conflict", errors.Is(err, api.ErrConflict), true)

			const state = "git status --short; git branch; cat f"
			before := w.Sh(state)
			_, err = commit(api.CommitRequest{Plan: plan.Plan})
			expect(t, fmt.Sprint("a stale plan is a conflict: ", err), errors.Is(err, api.ErrConflict), true)
			expect(t, "the source", w.Sh(state), before)

			// Neither an edit elsewhere in the source nor a refreshed index changes what lands.
			w.Sh("cat $T/f >$M/f; touch -d 2001-01-01 $M/.gitignore; git -C $M status; echo >elsewhere; cp -a . $T/before")
			_, err = commit(api.CommitRequest{Plan: plan.Plan})
			disktest.Must(t, err)
			disktest.Write(t, w.Outside, "patch="+patch.String())
			if branch != nil {
				w.Sh("git checkout -qf work; git -C $T/before checkout -qf")
			}
			w.Sh("git -C $T/before apply $T/patch; diff -r --no-dereference -x .git . $T/before; grep eight f")
		})
	}
}
