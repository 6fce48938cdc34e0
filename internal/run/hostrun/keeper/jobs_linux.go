package keeper

import (
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/internal/sys/procs"
)

// A signal sent to the process group, as by the terminal, has reached the
// command already; one sent to the caller alone must be passed on. Go does not
// tell who sent a signal, but the keeper is in that group too: a signal that
// both it and the caller received was the group's.
const (
	// pairWait is how long a signal to the caller waits for the keeper's copy.
	pairWait = 50 * time.Millisecond
	// pairExpiry is how long the keeper remembers its own copy of a signal.
	pairExpiry = 2 * time.Second
)

type receivedSignal struct {
	sig syscall.Signal
	at  time.Time
}

// job makes the caller and the command look like one process to a shell.
type job struct {
	conn        *Conn
	pid, caller int
	own, passed []receivedSignal // signals received by the keeper and by the caller, not yet paired
	stopped     bool             // the command is stopped
	mirrored    bool             // the caller was told to stop, and has not said that it goes on

	stoppedAgain syscall.Signal // what stopped the command anew while mirrored
}

func (j *job) sharesGroup() bool {
	group, err := syscall.Getpgid(j.pid)
	return err == nil && group == syscall.Getpgrp()
}

// saw adds a signal to list. If other has it already, it was sent to the whole process
// group, and is passed on only to a command outside that group.
func (j *job) saw(sig syscall.Signal, list, other *[]receivedSignal) {
	j.own = slices.DeleteFunc(j.own, func(s receivedSignal) bool { return time.Since(s.at) > pairExpiry })
	i := slices.IndexFunc(*other, func(s receivedSignal) bool { return s.sig == sig })
	if i < 0 {
		*list = append(*list, receivedSignal{sig, time.Now()})
		return
	}
	*other = slices.Delete(*other, i, i+1)
	if !j.sharesGroup() {
		j.signalGroup(sig)
	}
}

// signalGroup signals a command that made its own group as if that were the caller's.
func (j *job) signalGroup(sig syscall.Signal) {
	if syscall.Kill(-j.pid, sig) != nil {
		_ = syscall.Kill(j.pid, sig)
	}
}

func (j *job) busy() bool { return len(j.passed) > 0 || j.mirrored && !j.stopped }

// tick does what was waiting for time to pass.
func (j *job) tick() {
	for len(j.passed) > 0 && time.Since(j.passed[0].at) >= pairWait {
		_ = syscall.Kill(j.pid, j.passed[0].sig)
		j.passed = j.passed[1:]
	}
	// Someone continued or ended the command behind the caller's back. This is
	// repeated until the caller answers, since it may not have stopped yet.
	if j.mirrored && !j.stopped && os.Getppid() == j.caller {
		_ = syscall.Kill(j.caller, syscall.SIGCONT)
	}
}

func (j *job) commandStopped(sig syscall.Signal) {
	j.stopped = true
	switch {
	case j.mirrored:
		j.stoppedAgain = sig
	case (sig == syscall.SIGTTIN || sig == syscall.SIGTTOU) && j.lendTerminal():
		j.signalGroup(syscall.SIGCONT)
	default:
		j.mirrored = true
		j.conn.Send(Stopped, int(sig))
	}
}

// callerResumed needs stopped to be up to date.
func (j *job) callerResumed() {
	again := j.stoppedAgain
	j.mirrored, j.stoppedAgain = false, 0
	switch {
	case !j.stopped:
	case again != 0:
		j.commandStopped(again)
	default:
		j.lendTerminal()
		j.signalGroup(syscall.SIGCONT)
	}
}

// rescue serves a command such as timeout(1), which makes its own group and
// does not stop itself when its child is stopped for using the terminal. Run
// directly, it would have led the foreground group already.
func (j *job) rescue() {
	if j.stopped || j.sharesGroup() || ForegroundGroup() != syscall.Getpgrp() {
		return
	}
	waits := func(p procs.Status) bool {
		group, _ := syscall.Getpgid(p.PID)
		return p.State == 'T' && group == j.pid
	}
	if slices.ContainsFunc(procs.Descendants(j.pid), waits) && j.lendTerminal() {
		j.signalGroup(syscall.SIGCONT)
	}
}

// lendTerminal passes the terminal, if the caller has it, to a command that made its own group.
func (j *job) lendTerminal() bool {
	group, err := syscall.Getpgid(j.pid)
	if err != nil || group == syscall.Getpgrp() || ForegroundGroup() != syscall.Getpgrp() {
		return false
	}
	SetForegroundGroup(group)
	return true
}
