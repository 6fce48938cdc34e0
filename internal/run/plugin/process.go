package plugin

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
)

// grace is how long a process gets to end by itself.
const grace = 2 * time.Second

// guardScript kills its process group when its input ends, which happens
// however the owner dies. A parent-death signal would miss the plugin's
// children, and only Linux has one.
const guardScript = `trap '' TERM INT HUP; read -r _; kill -s KILL 0`

// process is one run of a plugin.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{} // closed once cmd is reaped and stderr is complete
	// guard leads the process group. It is reaped last, so the group's id cannot
	// pass to a stranger while we still signal it.
	guard    *exec.Cmd
	lifeline *os.File

	stdin, stdout *os.File
	lines         *bufio.Reader
	stderr        tail // read only once exited is closed
	lastID        int64
}

func spawn(cmd *exec.Cmd) (*process, error) {
	guard := environ.Command(context.Background(), "", nil, "/bin/sh", "-c", guardScript)
	p := &process{cmd: cmd, exited: make(chan struct{}), guard: guard}
	guardIn, lifeline, err1 := os.Pipe()
	theirIn, stdin, err2 := os.Pipe()
	stdout, theirOut, err3 := os.Pipe()
	defer closeAll(guardIn, theirIn, theirOut)
	p.lifeline, p.stdin, p.stdout, p.lines = lifeline, stdin, stdout, bufio.NewReaderSize(stdout, 64<<10)

	p.guard.Stdin, p.guard.Dir, p.guard.SysProcAttr = guardIn, "/", &syscall.SysProcAttr{Setpgid: true}
	err := errors.Join(err1, err2, err3)
	if err == nil {
		err = p.guard.Start()
	}
	if err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = theirIn, theirOut, &p.stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: p.guard.Process.Pid}
		cmd.WaitDelay = grace / 4 // a child may keep stderr open
		err = cmd.Start()
	}
	if err != nil {
		closeAll(lifeline, stdin, stdout)
		_ = p.guard.Wait()
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		close(p.exited)
		// A child may keep these open too, and a call must not wait for it.
		p.unblock(time.Now().Add(grace / 4))
	}()
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		f.Close()
	}
}

// unblock makes reads and writes fail from the given time on.
func (p *process) unblock(when time.Time) {
	_ = p.stdin.SetWriteDeadline(when)
	_ = p.stdout.SetReadDeadline(when)
}

// spent reports whether the process has exited or written unasked since its last
// answer. It is then replaced, so that the next call does not fail.
func (p *process) spent() bool {
	select {
	case <-p.exited:
		return true
	default:
		pending, _ := p.lines.Peek(p.lines.Buffered())
		return !blank(pending)
	}
}

// dismiss ends a process that is idle or on its way out.
func (p *process) dismiss() {
	p.stdin.Close()
	select {
	case <-p.exited:
	case <-time.After(grace):
	}
	p.kill()
}

// interrupt ends a process that is at work, giving it time to tidy up.
func (p *process) interrupt() {
	_ = syscall.Kill(-p.guard.Process.Pid, syscall.SIGTERM)
	p.dismiss()
}

func (p *process) kill() {
	_ = syscall.Kill(-p.guard.Process.Pid, syscall.SIGKILL)
	_ = p.cmd.Process.Kill() // in case it left the group
	closeAll(p.stdin, p.stdout, p.lifeline)
	<-p.exited
	_ = p.guard.Wait()
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(b []byte) (int, error) {
	data := append(*t, b[max(0, len(b)-maxMessage):]...)
	*t = data[max(0, len(data)-maxMessage):]
	return len(b), nil
}

// quote returns the text as lines of an error, or "" if there is none.
func (t *tail) quote() string {
	if blank(*t) {
		return ""
	}
	return "Its standard error ends:\n  " + printable(string(*t)) + "\n"
}
