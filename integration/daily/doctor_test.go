//go:build linux

package daily

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/doctor"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// examine returns each finding as a line. The only engine that doctor may look
// for is the world's own.
func examine(t *testing.T, w *clitest.World, command string) map[string]string {
	t.Helper()
	r := w.With("DOCKER_HOST=unix://"+w.Root+"/engine.sock").Try("sh", "-c", command+" --json")
	var findings doctor.Findings
	if err := json.Unmarshal([]byte(r.Stdout), &findings); err != nil || r.Code != min(1, findings.Failed()) {
		t.Fatalf("%v: %+v", err, r)
	}
	lines := map[string]string{}
	for _, f := range findings {
		if (f.Level == doctor.OK) != (f.Fix == "") {
			t.Errorf("a fix goes with what is wrong, and only with that: %+v", f)
		}
		lines[f.Name] = fmt.Sprintf("%s: %s; %s", f.Level, f.Detail, f.Fix)
	}
	return lines
}

func TestDoctorStartsNothing(t *testing.T) {
	t.Parallel()
	clitest.EachUser(t, func(t *testing.T) {
		w := clitest.New(t)
		found := examine(t, w, "snapfs doctor")
		for _, name := range []string{"programs", "fuse", "namespaces", "git", "daemon", "hooks"} {
			contains(t, found[name], "ok: ")
		}
		contains(t, found["engine"], "warn: ", "engine.sock")
		contains(t, w.With("DOCKER_HOST=unix://"+w.Root+"/engine.sock").Try("snapfs", "doctor").Stdout, "warn  engine", "fix: ")
		if _, err := os.Stat(w.Store); err == nil {
			t.Error("doctor made the store")
		}

		engine, err := net.Listen("unix", w.Root+"/engine.sock")
		disktest.Must(t, err)
		defer engine.Close()
		go http.Serve(engine, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })) //nolint:errcheck // It ends with the listener.
		disktest.Write(t, w.Outside, "file=")
		found = examine(t, w, "PATH="+programs()+" snapfsd doctor --client v0 --store $T/file/store")
		contains(t, found["engine"], "ok: ")
		contains(t, found["programs"], "fail: snapfs is v0")
		contains(t, found["store"], "fail: ", "--store")
		contains(t, found["devcontainer"], "warn: ", "npm install")
		found = examine(t, w, "install "+programs()+"/snapfs "+programs()+"/snapfsd $T; PATH=$T snapfs doctor")
		contains(t, found["programs"], "warn: snapfs-review is missing")
	})
}

func TestDoctorOnABrokenMachine(t *testing.T) {
	t.Parallel()
	clitest.Apart(t, func(t *testing.T) {
		w := clitest.New(t)
		found := examine(t, w, `unshare -m sh -c 'mount -t tmpfs -o size=1m small $T && mount -t tmpfs none /dev && snapfs doctor --store $T/store $0'`)
		contains(t, found["fuse"], "fail: ", "modprobe fuse")
		contains(t, found["store"], "fail: ", "snapfs gc")
		found = examine(t, w, `unshare -Ur sh -c 'echo 0 >/proc/sys/user/max_user_namespaces && setpriv --bounding-set=-all snapfs doctor $0'`)
		contains(t, found["namespaces"], "warn: ", "sysctl user.max_user_namespaces", "--no-remap")

		w.Snapfs("mount", w.Source, w.Mount)
		disktest.Must(t, syscall.Kill(clitest.JSON[api.Owner](w, "daemon", "status").PID, syscall.SIGKILL))
		eventually(t, "the mount to die", func() bool { return syscall.Statfs(w.Mount, new(syscall.Statfs_t)) != nil })
		contains(t, examine(t, w, "snapfs doctor")["mounts"], "fail: ", w.Mount, "snapfs ls")
		w.Snapfs("ls")
		w.Sh("ls $M")
	})
}

func TestUpgradeUnderARunningDaemon(t *testing.T) {
	t.Parallel()
	w := clitest.New(t).With("NEW=" + programs())
	w = w.With("PATH=" + w.Outside + ":/usr/bin:/bin")
	const upgrade = "install $NEW/snapfs $NEW/snapfsd $T\n"
	w.Sh(upgrade + "snapfs mount $P $M; echo 1 >$M/a; snapfs checkpoint -s p\n" + upgrade)
	contains(t, examine(t, w, "snapfs doctor")["daemon"], "warn: ", "replaced", "snapfs daemon stop")
	contains(t, examine(t, w, "snapfsd doctor --client v99")["daemon"], "warn: ", "but snapfs is v99")

	w.Sh("snapfs run -s p -- sh -c 'echo 2 >a'")
	hears(t, w.Mount, []string{"."}, func() { w.Sh("snapfs undo -s p") }, "a")
	equal(t, w.Sh("echo unsaved >>$M/a; snapfs daemon stop; snapfs mount -s p >/dev/null; cat $M/a"), "1", "unsaved")
	contains(t, examine(t, w, "snapfs doctor")["daemon"], "ok: process")
}
