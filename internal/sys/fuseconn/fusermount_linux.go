package fuseconn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/apparmor"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
)

func findFusermount() (string, error) {
	for _, name := range []string{"fusermount3", "/bin/fusermount3", "fusermount"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", unavailable("fusermount3 is not installed; install the fuse3 package")
}

// fusermount runs the setuid helper. It sends a new mount's device to socket.
func fusermount(socket *os.File, args ...string) error {
	path, err := findFusermount()
	if err != nil {
		return err
	}
	cmd := environ.Command(context.Background(), "/", nil, path, args...)
	if socket != nil {
		cmd.Env, cmd.ExtraFiles = append(cmd.Env, "_FUSE_COMMFD=3"), []*os.File{socket}
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s (%w)", strings.TrimSpace(string(out)), err)
	}
	return nil
}

func mountAsUser(dir, source, flags string, opts *Options) (int, error) {
	if err := Available(); err != nil {
		return -1, err
	}
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return -1, fmt.Errorf("you need to be able to write to a mount point: %w", err)
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	theirs := os.NewFile(uintptr(pair[1]), "socket")
	defer func() { _, _ = unix.Close(pair[0]), theirs.Close() }()
	source = strings.NewReplacer(`\`, `\\`, ",", `\,`).Replace(source)
	// Ubuntu's profile of fusermount3 may refuse noatime, and FUSE keeps no access
	// times by itself anyway.
	err = fusermount(theirs, "-o", flags+",subtype="+opts.Type+",fsname="+source, "--", dir)
	switch {
	case err != nil && opts.AllowOther && !OthersAllowed():
		return -1, unavailable(`to let other users in, add the line "user_allow_other" to /etc/fuse.conf`)
	case err != nil && strings.Contains(err.Error(), "mount failed: Permission denied") && apparmor.ConfinesFusermount():
		return -1, unavailable("AppArmor's profile of fusermount3 seems to forbid a mount there\n" +
			"Use a place in your home directory, or allow this one: " + apparmor.AllowMounts(filepath.Dir(dir)))
	case err != nil:
		return -1, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	fd, err := receiveDevice(pair[0])
	if err != nil {
		return -1, errors.Join(fmt.Errorf("receive the device from fusermount3: %w", err), unmount(dir))
	}
	return fd, nil
}

// OthersAllowed reports whether an ordinary user may let others into a mount.
func OthersAllowed() bool {
	conf, _ := os.ReadFile("/etc/fuse.conf") // a missing file allows nothing
	for line := range strings.Lines(string(conf)) {
		if setting, _, _ := strings.Cut(line, "#"); strings.TrimSpace(setting) == "user_allow_other" {
			return true
		}
	}
	return false
}

func receiveDevice(socket int) (int, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC|unix.MSG_DONTWAIT)
	if err != nil {
		return -1, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) != 1 {
		return -1, unix.EBADMSG
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds) != 1 {
		return -1, unix.EBADMSG
	}
	return fds[0], nil
}
