//go:build linux

package review

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// serve starts "snapfs review" and returns its address. When the test ends it must have
// printed nothing else, and must leave quietly on an interrupt.
func serve(t *testing.T, w *clitest.World, flags ...string) *url.URL {
	t.Helper()
	cmd := w.Command("snapfs", append([]string{"review"}, flags...)...)
	stdout, err := cmd.StdoutPipe()
	disktest.Must(t, err)
	disktest.Must(t, cmd.Start())
	out := bufio.NewReader(stdout)
	t.Cleanup(func() {
		disktest.Must(t, cmd.Process.Signal(os.Interrupt))
		if rest, _ := io.ReadAll(out); len(rest) > 0 {
			t.Errorf("it also printed %q", rest)
		}
		disktest.Must(t, cmd.Wait())
	})
	line, err := out.ReadString('\n')
	disktest.Must(t, err)
	address, err := url.Parse(strings.TrimSpace(line))
	disktest.Must(t, err)
	return address
}

func changedProject(t *testing.T) *clitest.World {
	w := clitest.New(t)
	w = w.In(w.Source)
	disktest.Write(t, w.Source, "a=old\n")
	w.Snapfs("run", "--", "sh", "-c", "echo new >a")
	return w
}

func TestOnlyThePageIsAnswered(t *testing.T) {
	t.Parallel()
	w := changedProject(t)
	address := serve(t, w, "--no-open")
	if address.Hostname() != "127.0.0.1" || len(address.Path) < 26 {
		t.Fatalf("the address is %s", address)
	}
	ask := func(method, path, host, origin string) *http.Response {
		req, err := http.NewRequestWithContext(t.Context(), method, "http://"+address.Host+path, strings.NewReader(`{"sandbox": "p", "rev": "1"}`))
		disktest.Must(t, err)
		req.Host = host
		if origin != "" {
			req.Header.Set("Origin", origin)
		}
		res, err := http.DefaultTransport.RoundTrip(req)
		disktest.Must(t, err)
		res.Body.Close()
		return res
	}
	own, secret := address.Host, address.Path
	for _, route := range []struct{ method, path string }{{"GET", ""}, {"GET", "main.js"}, {"GET", "events"}, {"POST", "call/undo"}} {
		for name, c := range map[string]struct{ prefix, host, origin string }{
			"no secret":      {"/", own, ""},
			"a wrong secret": {strings.ToLower(secret), own, ""},
			"a short secret": {secret[:10] + "/", own, ""},
			"another host":   {secret, "example.test:" + address.Port(), ""},
			"another port":   {secret, "127.0.0.1:1", ""},
			"another origin": {secret, own, "http://127.0.0.1:1"},
			"a null origin":  {secret, own, "null"},
		} {
			if res := ask(route.method, c.prefix+route.path, c.host, c.origin); res.StatusCode != http.StatusForbidden {
				t.Errorf("%s %q with %s: %s", route.method, route.path, name, res.Status)
			}
		}
	}
	if got := w.Snapfs("cat", "a"); got != "new" {
		t.Fatalf("a refused request changed the file to %q", got)
	}
	for path, want := range map[string]int{"call/remove": 404, "call/exec": 404, "call/status": 400} {
		if res := ask("POST", secret+path, own, ""); res.StatusCode != want {
			t.Errorf("%s: %s, want %d", path, res.Status, want)
		}
	}
	res := ask("POST", secret+"call/undo", own, "http://"+own)
	if got := w.Snapfs("cat", "a"); got != "old" || !strings.Contains(res.Header.Get("Content-Security-Policy"), "default-src 'none'") {
		t.Errorf("the page's own request left %q, with the header %v", got, res.Header)
	}
}

func TestAnotherUserIsRefusedWithTheSecret(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	curl := exec.Command(testenv.Program(t, "curl", "curl"), "-q", "-s", "--noproxy", "*", serve(t, changedProject(t), "--no-open").String())
	curl.Dir, curl.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: disktest.Nobody, Gid: disktest.Nobody}}
	if out, err := curl.Output(); err != nil || string(out) != "this page is another user's\n" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestTheBrowserIsOpened(t *testing.T) {
	t.Parallel()
	w := changedProject(t)
	w.Sh(`mkfifo $T/opened; printf '#!/bin/sh\necho "$1" >$T/opened\n' >$T/xdg-open; chmod +x $T/xdg-open`)
	address := serve(t, w.With("PATH="+w.Outside+":"+w.Sh("echo $PATH")))
	if opened := w.Sh("cat $T/opened"); opened != address.String() {
		t.Errorf("opened %q, but printed %q", opened, address)
	}
}

func TestReviewSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	w := changedProject(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	disktest.Must(t, err)
	defer taken.Close()
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	for want, flags := range map[string][]string{
		"Choose another --port": {"--port", port},
		"out of range":          {"--port", "70000"},
		"nonesuch":              {"-s", "nonesuch"},
	} {
		if r := w.Try("snapfs", append([]string{"review", "--no-open"}, flags...)...); r.Code == 0 || r.Stdout != "" || !strings.Contains(r.Stderr, want) {
			t.Errorf("%v: %+v", flags, r)
		}
	}
}
