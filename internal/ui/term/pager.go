package term

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
)

// Page calls write with a stream that goes through the user's pager, if s is a
// terminal: $SNAPFS_PAGER, else $PAGER, else less. An empty value turns it off.
// The pager starts with the first byte, and to quit it early is no error.
func Page(s Stream, write func(Stream) error) error {
	if !s.Terminal {
		return write(s)
	}
	p := &pager{command: pagerCommand(), terminal: s.Writer}
	if p.command == "" {
		return write(s)
	}
	s.Writer = p
	err := write(s)
	if errors.Is(err, syscall.EPIPE) {
		err = nil
	}
	return errors.Join(err, p.wait())
}

func pagerCommand() string {
	for _, variable := range []string{"SNAPFS_PAGER", "PAGER"} {
		if command, ok := os.LookupEnv(variable); ok {
			return command
		}
	}
	if _, err := exec.LookPath("less"); err != nil || dumb() {
		return ""
	}
	return "less -FRX"
}

type pager struct {
	command    string
	terminal   io.Writer
	cmd        *exec.Cmd
	in         io.WriteCloser
	interrupts chan os.Signal
}

func (p *pager) Write(data []byte) (int, error) {
	if p.cmd == nil {
		if err := p.start(); err != nil {
			return 0, fmt.Errorf("cannot start the pager: %w", err)
		}
	}
	return p.in.Write(data)
}

func (p *pager) start() (err error) {
	// The user's own value comes later, and wins.
	env := append([]string{"LESS=FRX"}, os.Environ()...)
	cmd := environ.Command(context.Background(), "", env, "/bin/sh", "-c", p.command)
	cmd.Stdout, cmd.Stderr = p.terminal, os.Stderr
	if p.in, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	// Ctrl-C is the pager's. If we died of it, the shell would take the terminal from under it.
	p.cmd, p.interrupts = cmd, make(chan os.Signal, 1)
	signal.Notify(p.interrupts, os.Interrupt)
	return nil
}

func (p *pager) wait() error {
	if p.cmd == nil {
		return nil
	}
	defer signal.Stop(p.interrupts)
	_ = p.in.Close()
	if err := p.cmd.Wait(); err != nil && p.cmd.ProcessState.ExitCode() >= 126 && p.cmd.ProcessState.ExitCode() <= 127 {
		return fmt.Errorf("cannot run the pager %q; set SNAPFS_PAGER to another, or to nothing", p.command)
	}
	return nil
}
