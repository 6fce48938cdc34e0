package keeper

import (
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// EndSignal makes a keeper end all of its command's processes.
const EndSignal = syscall.SIGPWR

// Catch sends c the signals that are passed on to a command.
func Catch(c chan<- os.Signal) {
	catch(c, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1,
		syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGWINCH, syscall.SIGTSTP)
}

// catch leaves ignored signals alone, so that the command inherits them ignored.
func catch(c chan<- os.Signal, signals ...syscall.Signal) {
	for _, sig := range signals {
		if swapAction(sig, nil)[0] != sigIgn {
			signal.Notify(c, sig)
		}
	}
}

// action has room for the kernel's struct sigaction, which begins with the
// handler. All zero, it is the default action.
type action [8]uintptr

const sigIgn = 1

func swapAction(sig syscall.Signal, next *action) (old action) {
	const maskSize = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&old)), maskSize, 0, 0)
	return old
}

// Ignore ignores sig until restore is called, which os/signal cannot undo.
func Ignore(sig syscall.Signal) (restore func()) {
	old := swapAction(sig, &action{sigIgn})
	return func() { swapAction(sig, &old) }
}

// Raise has sig take its default action on this process, which os/signal cannot
// do for a signal once caught. After a stop it returns when the process goes on.
func Raise(sig syscall.Signal) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	old := swapAction(sig, &action{})
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), sig)
	swapAction(sig, &old)
}

// ForegroundGroup returns the process group that has the controlling terminal, or 0.
func ForegroundGroup() int {
	var group uint32
	withTerminal(func(fd int) { group, _ = unix.IoctlGetUint32(fd, unix.TIOCGPGRP) })
	return int(group)
}

// SetForegroundGroup gives the controlling terminal to a process group.
func SetForegroundGroup(group int) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// From the background, this is allowed only with SIGTTOU blocked.
	var ttou, old unix.Sigset_t
	ttou.Val[0] = 1 << (unix.SIGTTOU - 1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &ttou, &old)
	withTerminal(func(fd int) { _ = unix.IoctlSetPointerInt(fd, unix.TIOCSPGRP, group) })
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil)
}

func withTerminal(use func(fd int)) {
	if fd, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0); err == nil {
		use(fd)
		_ = unix.Close(fd)
	}
}
