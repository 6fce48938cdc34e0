package integration

import (
	"bufio"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// process is a program that runs beside the test, and talks to it in lines.
type process struct {
	*exec.Cmd
	t      *testing.T
	in     io.WriteCloser
	out    *bufio.Reader
	stderr strings.Builder
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	in, err := cmd.StdinPipe()
	disktest.Must(t, err)
	out, err := cmd.StdoutPipe()
	disktest.Must(t, err)
	p := &process{Cmd: cmd, t: t, in: in, out: bufio.NewReader(out)}
	cmd.Stderr = &p.stderr
	disktest.Must(t, cmd.Start())
	return p
}

func (p *process) send(line string) {
	p.t.Helper()
	_, err := io.WriteString(p.in, line+"\n")
	disktest.Must(p.t, err)
}

func (p *process) line() string {
	p.t.Helper()
	line, err := p.out.ReadString('\n')
	if err != nil {
		p.t.Fatalf("%s ended with status %d: %s", p, p.finish(), &p.stderr)
	}
	return strings.TrimSuffix(line, "\n")
}

// finish closes the input and returns the exit status, or -1 after a signal.
func (p *process) finish() int {
	p.in.Close()
	_ = p.Wait() // The status says it all.
	return p.ProcessState.ExitCode()
}

func (p *process) mustSucceed() {
	p.t.Helper()
	if code := p.finish(); code != 0 {
		p.t.Fatalf("%s ended with status %d: %s", p, code, &p.stderr)
	}
}
