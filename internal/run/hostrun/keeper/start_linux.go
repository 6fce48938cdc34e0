package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

var errNotFound = errors.New("command not found")

// start starts the command as a shell would.
func start(req *Request) (int, error) {
	path, err := lookPath(req.Command[0], req.Env)
	if err != nil {
		return 0, err
	}
	attr := &syscall.ProcAttr{
		Env:   (&exec.Cmd{Env: req.Env}).Environ(), // of equal names, this keeps the last
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: !req.Foreground},
	}
	pid, err := syscall.ForkExec(path, req.Command, attr)
	switch {
	case errors.Is(err, syscall.ENOEXEC) && isText(path):
		return syscall.ForkExec("/bin/sh", append([]string{"sh", "--", path}, req.Command[1:]...), attr)
	case errors.Is(err, syscall.ENOENT) && unix.Access(path, unix.F_OK) == nil:
		return 0, fmt.Errorf("its interpreter is missing: %w", err)
	}
	return pid, err
}

// explain says why the command did not start, and returns a shell's status for that.
func explain(command string, err error) int {
	fmt.Fprintln(os.Stderr, "snapfs:", phrase.Message(fmt.Errorf("%s: %w", phrase.Quote(command), err)))
	if errors.Is(err, errNotFound) || errors.Is(err, syscall.ENOENT) {
		return 127
	}
	return 126
}

func lookPath(command string, env []string) (string, error) {
	if strings.Contains(command, "/") {
		return command, nil
	}
	dirs, ok := environ.List(env).Lookup("PATH")
	if !ok {
		dirs = defaultPath
	}
	failure := errNotFound
	for dir := range strings.SplitSeq(dirs, ":") {
		path := cmp.Or(dir, ".") + "/" + command
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			continue
		}
		if failure = unix.Access(path, unix.X_OK); failure == nil {
			return path, nil
		}
	}
	return "", failure
}

// isText tells a script with no #! line from a program for another machine.
func isText(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	head := make([]byte, 128)
	n, _ := f.Read(head)
	line, _, _ := strings.Cut(string(head[:n]), "\n")
	return !strings.ContainsRune(line, 0)
}
