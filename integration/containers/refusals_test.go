package containers

import (
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// Each request of a command to the engine is refused in turn. The command may fail,
// but the next try must go on from there, and nothing may be lost or left behind.
func TestEngineRefusesEachRequest(t *testing.T) {
	t.Parallel()
	cases{"image": refusedInAnImage, "bind": refusedWhileBinding, "named": refusedInANamedContainer, "compose": refusedUnderCompose}.run(t, &dockertest.Engine{})
}

func refusedInAnImage(w *world) {
	f := newFlaky(w)
	w.mountImage(dockertest.Busybox)
	said := f.insist("snapfs run -- sh -c 'echo one >/etc/motd; rm -rf /opt/tool; echo new >new.txt'")
	w.contains("the tries of the first step", said, "is copied into the container")
	f.insist("snapfs checkpoint")
	w.Sh("snapfs tag edited")
	edited := w.describe()
	w.step("echo later >/etc/later; chmod 600 /etc/motd; rm /etc/group")
	w.Sh("snapfs tag later")
	f.insist("snapfs diff")
	f.insist("snapfs undo later")
	w.equal("after the undo", w.describe(), edited)
	f.insist("snapfs restore later; snapfs restore 0")
	w.prints("snapfs run -- cat /etc/motd /opt/tool/README", "welcome", "a tool")
	name := w.Sh("docker inspect -f '{{.Name}}' " + w.containerID())
	f.insist("$DIRECT rm -f " + name + "; snapfs restore edited")
	w.equal("after the restore", w.describe(), edited)
	f.insist("test -e $T/twin/new.txt || snapfs fork twin $T/twin; cd $T/twin; snapfs run -- true")
	w.prints("cd $T/twin; snapfs run -- cat /etc/motd", "one")
	ids := w.containerID() + " " + w.Sh("cd $T/twin; snapfs run --no-step -- hostname")
	w.World = w.In(w.Root)
	f.insist("test ! -e $T/twin/new.txt || snapfs rm --force -s twin")
	w.prints("snapfs rm --force -s p; snapfs gc >/dev/null; docker inspect " + ids + " 2>/dev/null | grep Id || true")
}

// One of the requests tests the bind, which only a container's first step makes.
func refusedWhileBinding(w *world) {
	f := newFlaky(w)
	w.mountImage(dockertest.Busybox)
	w.Sh("snapfs run -- true")
	said := f.insist("cd $T; snapfs rm --force -s twin 2>/dev/null || true; snapfs mount $P $T/twin --name twin; snapfs run -s twin --in image:$IMAGE --network none -- true")
	if n := strings.Count(said, "is copied into the container"); n < 3 {
		w.t.Errorf("making, starting and testing the bind were refused, but %d notes came:\n%s", n, said)
	}
}

func refusedInANamedContainer(w *world) {
	f := newFlaky(w)
	name := w.start("")
	w.Sh("docker exec $NAME sh -c 'echo mine >/etc/mine'")
	w.mount("--in", "container:"+name)
	f.insist("snapfs run -- sh -c 'echo one >/etc/motd; echo new >new.txt; rm -f a.txt'")
	w.prints("snapfs diff --name-status", "D\ta.txt", "A\tnew.txt", "M\t/etc/motd")
	f.insist("$DIRECT exec $NAME sh -c 'echo outside >/etc/mine'; snapfs restore 0")
	f.insist("echo $RANDOM >sub/b.txt; snapfs run -- sh -c 'cp sub/b.txt sub/copy'")
	w.Sh("cmp sub/b.txt sub/copy")
	w.prints("snapfs run -- cat /etc/mine /etc/motd a.txt", "mine", "welcome", "a")
	w.contains("the history", w.Sh("for n in $(snapfs log --json | grep -o '\"number\":[0-9]*' | cut -d: -f2); do snapfs cat $n:/etc/mine || true; done"), "outside")
	w.World = w.In(w.Root)
	f.insist(removeOnce)
	w.prints("docker exec $NAME cat /etc/mine", "mine")
}

func refusedUnderCompose(w *world) {
	testenv.Program(w.t, "docker-compose", "docker-compose")
	f := newFlaky(w)
	w.devcontainer(`"dockerComposeFile": "compose.yml", "service": "app", "workspaceFolder": "/src", `+hooks,
		`compose.yml=services:
  app: {image: "$IMAGE", command: sleep 3600, init: true, network_mode: none, labels: {test: "$T"}, volumes: ["..:/src", "$T:/out"]}
  db: {image: "$IMAGE", command: sleep 3600, init: true, network_mode: none, labels: {test: "$T"}, volumes: ["../sub:/data"]}
`)
	const running = "docker ps -q --filter label=test=$T"
	w.step("echo kept >/kept")
	w.Sh("docker kill $(" + running + ")")
	f.insist("snapfs run -- true")
	f.insist("rm -r sub; mkdir sub; snapfs restore 1")
	f.insist("snapfs unmount -s p; snapfs mount -s p")
	w.prints("snapfs run -- cat /kept sub/b.txt; "+running+" | wc -l; grep -c create $T/hooks", "kept", "b", "2", "1")
	w.World = w.In(w.Root)
	f.insist(removeOnce)
}

const removeOnce = "test ! -e $M/sub || snapfs rm --force -s p"

// flaky stands before the engine, and refuses one request.
type flaky struct {
	w *world
	// fuse counts requests down. The one that takes it to zero is refused.
	fuse atomic.Int64
}

const refusal = "refused by the test"

// newFlaky leads all of the world's requests through a proxy. $DIRECT is a docker that goes past it.
func newFlaky(w *world) *flaky {
	f := &flaky{w: w}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "engine"})
	proxy.FlushInterval = -1
	proxy.ErrorHandler = func(out http.ResponseWriter, _ *http.Request, err error) {
		http.Error(out, err.Error(), http.StatusBadGateway)
	}
	proxy.Transport = &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", w.engine.Socket())
	}}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		// snapfs pings to tell a refusal from an engine that has gone.
		if r.URL.Path != "/_ping" && f.fuse.Add(-1) == 0 {
			w.t.Logf("refusing %s %s", r.Method, r.URL.Path)
			http.Error(out, refusal, http.StatusInternalServerError)
			return
		}
		proxy.ServeHTTP(out, r)
	})}
	// The path of a socket must be short.
	dir, err := os.MkdirTemp("", "flaky")
	disktest.Must(w.t, err)
	listener, err := net.Listen("unix", dir+"/sock")
	disktest.Must(w.t, err)
	go func() { _ = server.Serve(listener) }() // It ends with Close.
	w.t.Cleanup(func() {
		server.Close()
		disktest.Must(w.t, os.RemoveAll(dir))
	})
	w.World = w.With("DOCKER_HOST=unix://"+dir+"/sock", "DIRECT=docker --host "+w.engine.Host)
	return f
}

// insist runs a script with its first request refused, then with its second, and so on,
// until it succeeds with none refused. It returns all that the tries wrote to standard error.
func (f *flaky) insist(script string) (said string) {
	f.w.t.Helper()
	for n := int64(1); ; n++ {
		f.fuse.Store(n)
		r := f.w.Try("bash", "-ec", script)
		struck := f.fuse.Swap(0) <= 0
		said += r.Stderr
		if r.Code == 0 && !struck {
			return said
		}
		// The answers to an upgrade and to HEAD reach snapfs without their text.
		told := regexp.MustCompile(refusal + "|received 500|500 Internal Server Error").MatchString(r.Stderr)
		if r.Code != 0 && (!struck || !told) {
			f.w.t.Fatalf("%s, with request %d refused: status %d\n%s", script, n, r.Code, r.Stderr)
		}
	}
}
