package integration

import (
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// mustEndWith waits for a run that is to be ended from outside.
func mustEndWith(t *testing.T, run *process, reason string) {
	t.Helper()
	limit := time.AfterFunc(10*time.Second, func() { _ = run.in.Close() })
	_, _ = run.out.ReadString('\n') // The output ends with the run.
	if !limit.Stop() {
		t.Error("the command went on running")
	}
	mustEqual(t, "the exit status", run.finish(), 125)
	mustContain(t, "the message", run.stderr.String(), reason)
}

func TestRunEndsWhenTheSourceIsReplaced(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ replace, strategy, flag string }{
		"moved":        {"mv $P/top/app old; cp -a old $P/top/app", "snapshot", "--tool=sh"},
		"parent moved": {"mv $P/top old; cp -a old $P/top", "filesystem_copy", "--no-step"},
		"deleted":      {"cp -a $P/top/app old; rm -r $P/top/app; cp -a old $P/top/app", "snapshot", "--no-step"},
		"confined":     {"mv $P/top/app old; cp -a old $P/top/app", "snapshot", "--confine"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := clitest.New(t)
			disktest.Write(t, w.Source, "top/app/f=real")
			w.Snapfs("mount", w.Source+"/top/app", "--strategy", c.strategy)
			run := start(t, w.Command("snapfs", "run", "-s", "app", c.flag, "--", "sh", "-c",
				`trap 'echo late >$P/top/app/f' TERM; echo ready; read more; echo escaped >$P/top/app/f`))
			run.line()
			w.Sh(c.replace)
			mustEndWith(t, run, "was moved or deleted")
			mustEqual(t, "the real file", readFile(t, w.Source+"/top/app/f"), "real")
		})
	}
}

func TestRunWithoutRemapEndsWithItsMount(t *testing.T) {
	t.Parallel()
	clitest.EachUser(t, func(t *testing.T) {
		w := inSandbox(t)
		run := start(t, w.Command("snapfs", "run", "--no-remap", "--no-step", "--", "sh", "-c", "echo ready; read more; echo stray >$M/f"))
		run.line()
		w.In(w.Root).Snapfs("daemon", "stop")
		mustEndWith(t, run, "no longer mounted")
	})
}

func TestRunRacesWithStop(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	disktest.Write(t, w.Source, "f=")
	w.Snapfs("mount", w.Source, w.Mount)
	for round := range 12 {
		flag := []string{"--no-remap", "--no-step", "--tool=sh"}[round%3]
		// Only a bare mount point can be listed and is empty.
		run := start(t, w.Command("snapfs", "run", "-s", "p", flag, "--", "sh", "-c", `all=$(ls) && test -z "$all" && touch $T/bare`))
		time.Sleep(time.Duration(round) * time.Millisecond)
		w.Snapfs("daemon", "stop")
		run.finish()
		w.Snapfs("mount", "-s", "p")
	}
	if _, err := os.Stat(w.Outside + "/bare"); err == nil {
		t.Fatal("a command ran in the bare mount point")
	}
}

func TestUnrecordedRunKeepsItsSandbox(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{"snapshot", "filesystem_copy"} {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			w := clitest.New(t).With("SNAPFS_SANDBOX=p")
			w.Snapfs("mount", w.Source, "--strategy", strategy)
			serve := func() *process {
				run := start(t, w.Command("snapfs", "run", "--no-step", "--", "sh", "-c", "echo ready; read more; true"))
				run.line()
				return run
			}
			run := serve()
			for _, command := range []string{"rm", "unmount"} {
				refused := w.Try("snapfs", command)
				mustEqual(t, "the status of "+command, refused.Code, 1)
				mustContain(t, "its message", refused.Stderr, "a command is running in p")
			}
			mustEqual(t, "the running steps", clitest.JSON[api.Status](w, "status").RunningSteps, 0)
			run.mustSucceed()
			w.Snapfs("unmount")
			mustEqual(t, "the head", clitest.JSON[api.Status](w, "status").Head, 0)

			run = serve()
			w.Snapfs("unmount", "--force")
			w.Snapfs("rm", "--force")
			run.finish()
		})
	}
}

func TestEveryCallSeesLiveMappings(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	disktest.Write(t, w.Source, "f=old")
	w.Snapfs("mount", w.Source, w.Mount)
	w = w.With("SNAPFS_SANDBOX=p")

	// Each store stays mapped to the end, so only a flush can bring it in.
	defer storeThroughMapping(t, w.Mount+"/f", "one")()
	_, err := client.Do(t.Context(), client.Client{Store: w.Store, NoStart: true}, api.CallCommit, api.CommitRequest{Target: api.Target{Sandbox: "p"}})
	disktest.Must(t, err)
	mustEqual(t, "the source after a commit over HTTP", readFile(t, w.Source+"/f"), "one")
	for text, script := range map[string]string{
		"cat": "snapfs cat f",
		"xyz": "snapfs diff",
		"frk": "cat $(snapfs fork other)/f",
		"psh": "snapfs push $T/remote; snapfs log -n 1 | (read n rest; snapfs cat $n:f)",
	} {
		defer storeThroughMapping(t, w.Mount+"/f", text)()
		mustContain(t, script, w.Sh(script), text)
	}
	defer storeThroughMapping(t, w.Mount+"/f", "end")()
	saved := clitest.JSON[api.Outcome](w, "restore", "0").Previous
	mustEqual(t, "what the restore saved", w.Snapfs("cat", fmt.Sprint(saved, ":f")), "end")
}

func TestCommandsSayThatTheDaemonIsStopped(t *testing.T) {
	t.Parallel()
	w := clitest.New(t).With("SNAPFS_SANDBOX=p")
	w.Snapfs("mount", w.Source)
	pid := w.DaemonPID()
	advice := fmt.Sprint("kill -CONT ", pid)
	disktest.Must(t, syscall.Kill(pid, syscall.SIGSTOP))
	resume := func() { _ = syscall.Kill(pid, syscall.SIGCONT) }
	defer resume()
	limit := time.AfterFunc(20*time.Second, resume)
	defer limit.Stop()
	var waiting []*process
	for _, command := range []string{"status", "log", "run -- true"} {
		waiting = append(waiting, start(t, w.Command("sh", "-c", "exec snapfs "+command+" 2>&1")))
	}
	for _, p := range waiting {
		mustContain(t, "the first line", p.line(), advice)
	}
	resume()
	for _, p := range waiting {
		p.mustSucceed()
	}
}
