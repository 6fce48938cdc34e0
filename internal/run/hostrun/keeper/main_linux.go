package keeper

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/helper"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// name leaves out "snapfs": a signal sent by that name to both the keeper and
// its caller would be taken for one that reached the command too.
const name = "hostrun-keeper"

// Args are the arguments that make this program a keeper that listens on fd.
func Args(fd int) []string { return []string{name, strconv.Itoa(fd)} }

// Is reports whether the process is a keeper.
func Is(pid int) bool {
	args, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
	// The arguments are empty for a moment after exec, when the name is the link's.
	if err == nil && len(args) == 0 {
		comm, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/comm")
		return string(comm) == "exe\n"
	}
	return strings.HasPrefix(string(args), name+"\x00")
}

// Capabilities, Landlock and the parent-death signal belong to a thread.
// helper.Run keeps the job on the main one.
func init() {
	if !helper.Is(name, 1) {
		return
	}
	fd, err := strconv.Atoi(os.Args[1])
	if err != nil {
		return
	}
	helper.Run(func() int {
		syscall.CloseOnExec(fd)
		conn := NewConn(fd)
		conn.send(serve(conn))
		return 0
	})
}

// forbiddenError is a set-up step that the system does not allow.
type forbiddenError struct{ error }

func serve(conn *Conn) Message {
	title := []byte(name + "\x00")
	_, _, _ = unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&title[0])), 0)
	s := newSupervisor(conn)
	var req Request
	err := conn.read(req.fields())
	if err == nil {
		s.guard, err = prepare(&req)
	}
	if errors.As(err, &forbiddenError{}) {
		return Message{Kind: Forbidden, Text: err.Error()}
	} else if err != nil {
		return Message{Kind: Failed, Text: err.Error()}
	}
	// These signals came too early to have reached the command.
	for len(s.signals) > 0 {
		<-s.signals
	}
	pid, err := start(&req)
	if err != nil {
		return Message{Kind: Exited, Number: explain(req.Command[0], err) << 8}
	}
	return s.watch(pid, &req)
}

func prepare(req *Request) (guard, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return guard{}, fmt.Errorf("adopt the command's processes: %w", err)
	}
	if err := withholdDescriptors(req); err != nil {
		return guard{}, err
	}
	device, err := sandboxDevice(req)
	if err != nil {
		return guard{}, err
	}
	if req.Source != "" || req.Confine {
		if err := isolate(req); err != nil {
			return guard{}, err
		}
	}
	g, err := newGuard(req, device)
	if err != nil {
		return guard{}, err
	}
	if err := syscall.Chdir(req.Dir); err != nil {
		return guard{}, fmt.Errorf("cannot enter %s in the sandbox: %w; run from a directory that it has", phrase.Quote(req.Dir), err)
	}
	// The working directory is surely the sandbox's only if that still stands.
	return g, g.check()
}

// Inheritable reports whether fd is open and would survive an exec.
func Inheritable(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	return err == nil && flags&unix.FD_CLOEXEC == 0
}

// withholdDescriptors keeps from the command what a library's caller happened to
// inherit and, under confinement, directories: they lead to the mounts outside.
func withholdDescriptors(req *Request) error {
	if req.Foreground && !req.Confine {
		return nil
	}
	fds, err := inherited()
	for _, fd := range fds {
		var st unix.Stat_t
		isDir := unix.Fstat(fd, &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR
		if fd > 2 && (isDir || !req.Foreground) {
			syscall.CloseOnExec(fd)
		} else if isDir && req.Confine {
			return errors.New("a standard stream of a confined command cannot be a directory")
		}
	}
	return err
}

func inherited() (fds []int, _ error) {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && Inheritable(fd) {
			fds = append(fds, fd)
		}
	}
	return fds, err
}
