package keeper

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/internal/sys/procs"
)

const (
	// termGrace is the time between SIGTERM and SIGKILL.
	termGrace = 2 * time.Second
	// killGrace is when a process that even SIGKILL does not end is given up as left over.
	killGrace   = 5 * time.Second
	pollEvery   = 10 * time.Millisecond
	rescueEvery = 250 * time.Millisecond
)

// supervisor follows a command from its start to its end.
type supervisor struct {
	job
	signals, children, endAsked chan os.Signal
	guard                       guard

	foreground bool
	exited     bool
	gaveUp     bool
	status     syscall.WaitStatus
}

func newSupervisor(conn *Conn) *supervisor {
	s := &supervisor{
		job:     job{conn: conn, caller: os.Getppid()},
		signals: make(chan os.Signal, 32), children: make(chan os.Signal, 1), endAsked: make(chan os.Signal, 1),
	}
	Catch(s.signals)
	// The keeper must not be stopped with its group, since it enforces the time-out.
	catch(make(chan os.Signal, 1), syscall.SIGTTIN, syscall.SIGTTOU)
	signal.Notify(s.children, syscall.SIGCHLD)
	signal.Notify(s.endAsked, EndSignal)
	return s
}

// watch returns the last message to the caller.
func (s *supervisor) watch(pid int, req *Request) Message {
	s.pid, s.foreground = pid, req.Foreground
	messages := s.listen()
	var timeout, rescue <-chan time.Time
	if req.Foreground && ForegroundGroup() != 0 {
		rescue = time.Tick(rescueEvery)
	}
	if req.Timeout > 0 {
		timeout = time.After(req.Timeout)
	}
	last := Message{Kind: Exited, Number: int(syscall.SIGKILL)}
	var lost error
	for !s.gaveUp && !s.exited && lost == nil {
		var tick <-chan time.Time
		if s.busy() {
			s.tick()
			tick = time.After(pollEvery)
		}
		select {
		case <-tick:
		case <-s.guard.changed:
			lost = s.guard.check()
		case <-rescue:
			s.rescue()
		case <-s.children:
			s.reap()
		case sig := <-s.signals:
			s.saw(sig.(syscall.Signal), &s.own, &s.passed)
		case <-timeout:
			s.reap()
			if !s.exited {
				last.Kind = TimedOut
				s.endAll()
			}
		case <-s.endAsked:
			s.endAll()
		case msg := <-messages:
			switch msg.Kind {
			case Signal:
				s.saw(syscall.Signal(msg.Number), &s.passed, &s.own)
			case Resumed:
				s.reap()
				s.callerResumed()
			default: // End, or the caller has died
				s.endAll()
			}
		}
	}
	s.foreground = false
	if lost == nil {
		lost = s.guard.check()
	}
	if lost != nil {
		s.killAll()
		s.wakeCaller(messages)
		return Message{Kind: Failed, Text: lost.Error()}
	}
	if req.EndLeftover {
		s.endAll()
	}
	if s.reap() {
		last.Leftover = procs.Descendants(os.Getpid())
	}
	if s.exited {
		last.Number = int(s.status)
	}
	s.wakeCaller(messages)
	return last
}

func (s *supervisor) listen() <-chan Message {
	messages := make(chan Message)
	go func() {
		defer close(messages)
		for {
			msg, err := s.conn.Receive()
			if err != nil {
				return
			}
			messages <- msg
		}
	}()
	return messages
}

// wakeCaller sees to it that the caller is not left stopped after the command has gone.
func (s *supervisor) wakeCaller(messages <-chan Message) {
	s.stopped, s.passed = false, nil
	for s.mirrored {
		s.tick()
		select {
		case msg, ok := <-messages:
			s.mirrored = ok && msg.Kind != Resumed
		case <-time.After(pollEvery):
		}
	}
}

// reap collects the wait statuses of all children, and reports whether any remain.
func (s *supervisor) reap() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WUNTRACED|syscall.WCONTINUED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case pid <= 0:
			return err == nil
		case pid != s.pid || s.exited:
		case status.Continued():
			s.stopped = false
		case !status.Stopped():
			s.exited, s.status = true, status
		case s.foreground:
			s.commandStopped(status.StopSignal())
		}
	}
}

// endAll ends every descendant, politely at first. Orphans become the keeper's
// children, so there are no descendants once there are no children.
func (s *supervisor) endAll() {
	s.foreground = false
	signalAll(syscall.SIGTERM, syscall.SIGCONT)
	for began := time.Now(); s.reap() && time.Since(began) < termGrace+killGrace; {
		if time.Since(began) > termGrace || s.guard.check() != nil {
			signalAll(syscall.SIGKILL)
		}
		select {
		case <-s.children:
		case <-s.guard.changed:
		case <-time.After(pollEvery):
		}
	}
	s.gaveUp = !s.exited
}

// killAll ends every descendant without the time to clean up, since their paths
// may lead to the real files by now.
func (s *supervisor) killAll() {
	if !s.exited {
		_ = syscall.Kill(s.pid, syscall.SIGKILL) // finding the others takes a moment
	}
	for began := time.Now(); s.reap() && time.Since(began) < killGrace; {
		signalAll(syscall.SIGKILL)
		select {
		case <-s.children:
		case <-time.After(pollEvery):
		}
	}
}

func signalAll(signals ...syscall.Signal) {
	for _, p := range procs.Descendants(os.Getpid()) {
		for _, sig := range signals {
			_ = syscall.Kill(p.PID, sig)
		}
	}
}
