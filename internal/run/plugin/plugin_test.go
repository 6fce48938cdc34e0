package plugin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/strategy"
)

func testdata(t *testing.T, name string) string {
	testenv.Program(t, "python3", "python3")
	path, err := filepath.Abs(filepath.Join("testdata", name))
	disktest.Must(t, err)
	return path
}

func open(t *testing.T, c settings.Custom) *Plugin {
	t.Helper()
	p, err := Open(t.Context(), "mine", c, Options{Dir: filepath.Join(t.TempDir(), "own")})
	disktest.Must(t, err)
	t.Cleanup(func() { p.Close() })
	return p
}

func script(t *testing.T) *Plugin { return open(t, settings.Custom{Module: testdata(t, "script.py")}) }

// doing is a ref on which the script runs code.
func doing(code string) strategy.SandboxRef { return strategy.SandboxRef{ID: code, Path: "/"} }

// pid makes a sound call to the script.
func pid(t *testing.T, p *Plugin) string {
	t.Helper()
	id, err := p.Checkpoint(t.Context(), doing(""))
	disktest.Must(t, err)
	return id
}

func wantError(t *testing.T, err, kind error, part string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v\nwant %v with %q", err, kind, part)
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	classes, dir := testdata(t, "classes.py"), t.TempDir()
	disktest.Write(t, dir, "plain=", "syntax.py=def (", "hello=#!/bin/sh\necho hello", "hello:755",
		"script->"+testdata(t, "script.py"), "quits=#!/bin/sh\necho no licence >&2; exit 4", "quits:755", "garbage=garbage", "garbage:755")
	for c, want := range map[settings.Custom]string{
		{Module: classes, Class: "Partial"}:                                "lacks these methods: read, restore_checkpoint, cleanup\n",
		{Module: classes, Class: "Abstract"}:                               "lacks these methods: diff\n",
		{Module: classes, Class: "NeedsArguments"}:                         "size",
		{Module: classes, Class: "objects"}:                                "has no class objects; it has: ",
		{Module: classes}:                                                  "needs a class",
		{Module: classes, Class: "Objects", Python: dir + "/python"}:       "cannot run the interpreter",
		{Module: "no_such_module", Class: "C"}:                             "No module named 'no_such_module'",
		{Module: "no-such-program"}:                                        "there is no program",
		{Module: dir + "/syntax.py", Class: "C"}:                           "syntax.py, line 1",
		{Module: dir + "/missing"}:                                         "cannot find",
		{Module: dir + "/plain"}:                                           "chmod +x",
		{Module: dir + "/garbage"}:                                         "exec format error",
		{Module: dir + "/hello"}:                                           `"hello" is not a JSON-RPC`,
		{Module: dir + "/hello", Python: "python3"}:                        "the python key is only",
		{Module: dir + "/quits"}:                                           "(exit status 4)\nIts standard error ends:\n  no licence",
		{Module: dir + "/script", Class: "answer(result={'protocol': 2})"}: "speaks protocol 2",
	} {
		_, err := Open(t.Context(), "mine", c, Options{})
		wantError(t, err, api.ErrUnavailable, want)
	}
}

func TestFaultFailsOneCall(t *testing.T) {
	t.Parallel()
	p := script(t)
	for code, want := range map[string]string{
		"sys.stderr.write('x' * 10**6 + '\\x1b[2Jlast words'); os._exit(7)": "x\ufffd[2Jlast words",
		"os.kill(os.getpid(), 9)":                        "signal: killed",
		"subprocess.Popen(['sleep', '60']); os._exit(1)": "ended during diff",
		"print('{', flush=True)":                         "not a JSON-RPC",
		"while True: os.write(1, b'x' * 2**20)":          "longer than 96 MiB",
		"answer(id=0, result={'changes': []})":           `its id is "0"`,
		"answer()":                                       "neither a result nor an error",
		"answer(result=None)":                            "null",
		"answer(result={})":                              "no list of changes",
		"change(path=3)":                                 "wrong type",
		"change(status='new')":                           `status "new"`,
		"change(status='renamed')":                       `path ""`,
		"change(status='executed')":                      "no statement",
		"change(location='moon')":                        `location "moon"`,
		"change(path='../f')":                            "not a clean path",
		"change(path='/f')":                              "not a clean path",
		"change(path='a//f')":                            "not a clean path",
	} {
		before := pid(t, p)
		_, err := p.Diff(t.Context(), doing(code))
		wantError(t, err, api.ErrFailed, want)
		if pid(t, p) == before || len(fmt.Sprint(err)) > 2*maxMessage {
			t.Errorf("%s: the process lives on, or the error is too long", code)
		}
	}

	_, err := p.Create(t.Context(), "answer(result={'id': 'a', 'path': 'relative'})", "/")
	wantError(t, err, api.ErrFailed, "not the absolute path")
	_, err = p.Read(t.Context(), doing("answer(result={'content': '!'})"), "f")
	wantError(t, err, api.ErrFailed, "base64")
	_, err = p.Commit(t.Context(), doing("os._exit(1)"))
	wantError(t, err, api.ErrFailed, "may have reached the source")
}

func TestOrderlyRefusalKeepsTheProcess(t *testing.T) {
	p := script(t)
	before := pid(t, p)
	for code, kind := range map[string]error{
		"answer(error={'code': 1, 'message': 'why', 'data': {'kind': 'lost'}})":    strategy.ErrLost,
		"answer(error={'code': 1, 'message': 'why', 'data': {'kind': 'damaged'}})": api.ErrFailed,
		"answer(error={'code': -32601, 'message': 'why', 'data': 'text'})":         strategy.ErrUnsupported,
	} {
		wantError(t, p.Rollback(t.Context(), doing(code)), kind, "why")
	}
	for _, path := range []string{"..", "../f", "a/../../f", "/f", "a\x00"} {
		_, err := p.Read(t.Context(), doing("os._exit(1)"), path)
		wantError(t, err, strategy.ErrInvalid, "not inside")
		_, err = p.Write(t.Context(), doing("os._exit(1)"), path, nil)
		wantError(t, err, strategy.ErrInvalid, "not inside")
	}
	_, err := p.Write(t.Context(), doing("os._exit(1)"), "f", make([]byte, maxContent+1))
	wantError(t, err, strategy.ErrInvalid, "64 MiB")
	if pid(t, p) != before {
		t.Error("the process was replaced")
	}
}

func TestStatementsKeepTheirOrder(t *testing.T) {
	view, err := script(t).Diff(t.Context(), strategy.SandboxRef{
		ID: "answer(result={'changes': [{'status': 'executed', 'path': s, 'statement': s, 'rows': 2} for s in 'ba']})",
	})
	if err != nil || len(view.Changes) != 2 || view.Changes[0].Statement != "b" || view.Changes[0].Rows != 2 {
		t.Errorf("got %+v, %v", view, err)
	}
}

func TestDeathBetweenCallsCostsNothing(t *testing.T) {
	p := script(t)
	before := pid(t, p)
	disktest.Must(t, p.process.cmd.Process.Kill())
	<-p.process.exited
	if pid(t, p) == before {
		t.Error("the process was not replaced")
	}
}

func TestTimeLimit(t *testing.T) {
	t.Parallel()
	p := open(t, settings.Custom{Module: testdata(t, "script.py"), Timeout: time.Second})
	err := p.Rollback(t.Context(), doing("import signal; signal.signal(15, signal.SIG_IGN); time.sleep(60)"))
	wantError(t, err, api.ErrFailed, "did not answer rollback within 1s")
	pid(t, p)
}

// whileHeld runs hang, which is to make the script hold a pipe, and then end.
// It returns once neither the script nor its child lives.
func whileHeld(t *testing.T, hang func(code string), end func()) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	disktest.Must(t, syscall.Mkfifo(pipe, 0o600))
	// Until the script speaks, this keeps the pipe from ending.
	ours, err := os.OpenFile(pipe, os.O_RDWR, 0)
	disktest.Must(t, err)
	f, err := os.Open(pipe)
	disktest.Must(t, err)
	defer f.Close()
	_ = f.SetDeadline(time.Now().Add(30 * time.Second))
	done := make(chan struct{})
	go func() {
		defer close(done)
		hang(fmt.Sprintf("hold(%q)", pipe))
	}()
	_, err = bufio.NewReader(f).ReadString('\n')
	ours.Close()
	disktest.Must(t, err)
	end()
	_, err = io.ReadAll(f)
	disktest.Must(t, err)
	<-done
}

func TestCancelAndClose(t *testing.T) {
	p := script(t)
	ctx, cancel := context.WithCancel(t.Context())
	whileHeld(t, func(code string) { wantError(t, p.Rollback(ctx, doing(code)), context.Canceled, "stopped") }, func() {
		waiting, giveUp := context.WithTimeout(t.Context(), time.Millisecond)
		defer giveUp()
		wantError(t, p.Cleanup(waiting, doing("")), context.DeadlineExceeded, "stopped")
		cancel()
	})
	whileHeld(t, func(code string) { wantError(t, p.Rollback(t.Context(), doing(code)), api.ErrClosed, "closed") }, func() { p.Close() })
	wantError(t, p.Rollback(t.Context(), doing("")), api.ErrClosed, "closed")
}

func TestDiesWithItsOwner(t *testing.T) {
	if code := os.Getenv("PLUGIN_TEST_OWNER"); code != "" {
		p, err := Open(t.Context(), "mine", settings.Custom{Module: testdata(t, "script.py")}, Options{})
		disktest.Must(t, err)
		t.Fatal(p.Rollback(t.Context(), doing(code)))
	}
	testenv.Program(t, "python3", "python3")
	ctx, kill := context.WithCancel(t.Context())
	whileHeld(t, func(code string) {
		owner := exec.CommandContext(ctx, os.Args[0], "-test.run=^TestDiesWithItsOwner$")
		owner.Env = append(os.Environ(), "PLUGIN_TEST_OWNER="+code)
		_ = owner.Run()
	}, kill)
}

func FuzzResponse(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"result":{"changes":[{"status":"renamed","path":"a","old_path":{"base64":"/w=="}}]}}`)
	f.Add(`{"jsonrpc":"2.0","id":1,"result":{"id":"a","path":"/","state":[1]}}`)
	f.Add(`{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"m","data":{"kind":"lost"}}}`)
	f.Fuzz(func(t *testing.T, line string) {
		result, err := parseResponse([]byte(line), 1)
		if err != nil {
			if strings.Contains(err.Error(), "\x1b") {
				t.Errorf("%q holds an escape", err)
			}
			return
		}
		if ref, err := parseRef(result, "r", "/s"); err == nil && (ref.ID == "" || ref.Path != "" && !filepath.IsAbs(ref.Path)) {
			t.Errorf("accepted %+v", ref)
		}
		view, _ := parseDiff(result, doing(""))
		for _, c := range view.Changes {
			if c.Status != strategy.Executed && c.Location != strategy.InContainer && !filepath.IsLocal(c.Path) {
				t.Errorf("accepted %+v", c)
			}
		}
	})
}
