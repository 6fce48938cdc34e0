package fuseconn

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
)

// A thread that waits for its own process's answer cannot be killed. It keeps
// the process's descriptors open, the device among them, so the connection never
// ends and no pipe closes. The watchdog learns of the death by the signal that
// the kernel sends when the thread that started it exits.
//
// It then aborts the connection through fusectl ($1), which is open to the
// mount's owner. Where that is not mounted it has the kernel queue the unanswered
// requests again ($2, Linux 6.9), reads them through a device of its own
// (descriptor 3) and exits, which fails them. On older kernels root forces an
// unmount ($3).
const watchdogScript = `
end() {
	trap '' USR1
	echo 1 >"$1" && exit
	if printf "$2" >&3; then
		dd bs=2048k of=/dev/null <&3
		printf "$2" >&3 && dd bs=2048k of=/dev/null <&3
	else
		umount -c -f "$3"
	fi
	exit
}
trap 'end "$@"' USR1
echo
read -r _
end "$@"
`

// watchdog is a shell that ends a connection when this process dies.
type watchdog struct {
	dismissed, exited chan struct{}
}

func (c *Conn) startWatchdog() error {
	dog := &watchdog{make(chan struct{}), make(chan struct{})}
	c.dog = dog
	started := make(chan error)
	go func() {
		defer close(dog.exited)
		// No other goroutine may end this thread, and so send the signal.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		cmd, err := c.startShell()
		if started <- err; err == nil {
			<-dog.dismissed
			_, _ = cmd.Process.Kill(), cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return fmt.Errorf("start the watchdog: %w", err)
	}
	return nil
}

func (c *Conn) startShell() (*exec.Cmd, error) {
	device, err := cloneDevice(c.fd)
	if err != nil {
		return nil, err
	}
	defer func() { _ = device.Close() }()
	var resend strings.Builder
	for _, b := range notification(fuse.NOTIFY_RESEND, struct{}{}, "") {
		fmt.Fprintf(&resend, `\%03o`, b)
	}
	abort := "/sys/fs/fuse/connections/" + strconv.Itoa(int(unix.Minor(c.device))) + "/abort"
	env := []string{"PATH=/usr/bin:/bin:/usr/sbin:/sbin:/run/current-system/sw/bin"}
	cmd := environ.Command(context.Background(), "/", env, "/bin/sh", "-c", watchdogScript, c.opts.Type+"-watchdog", abort, resend.String(), c.dir)
	cmd.ExtraFiles = []*os.File{device}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGUSR1}
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	if _, err := out.Read(make([]byte, 1)); err != nil { // the trap is set
		_, _ = cmd.Process.Kill(), cmd.Wait()
		return nil, err
	}
	return cmd, nil
}

// cloneDevice opens another device on the connection of fd.
func cloneDevice(fd int) (*os.File, error) {
	const iocClone = 0x8004e500 // FUSE_DEV_IOC_CLONE
	clone, err := openDevice()
	if err != nil {
		return nil, err
	}
	// The file is made while the descriptor blocks, so Go leaves its mode alone.
	file := os.NewFile(uintptr(clone), devicePath)
	if err = unix.IoctlSetPointerInt(clone, iocClone, fd); err == nil {
		err = unix.SetNonblock(clone, true)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// dismiss ends the watchdog, if there is one, without letting it act.
func (d *watchdog) dismiss() {
	if d != nil {
		close(d.dismissed)
		<-d.exited
	}
}
