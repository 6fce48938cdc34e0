package daemon

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// ExitBusy is the exit status of a detached daemon that finds the store's lock taken.
const ExitBusy = 75

const (
	// ready is the byte that a detached daemon sends when it listens. What
	// comes without it is the reason why it does not.
	ready = 0
	// busyPatience is how long to wait for an owner that has the lock but no
	// socket, because it is still opening the store or already closing it.
	busyPatience = 30 * time.Second
	longestPause = 250 * time.Millisecond
)

// Start returns once somebody serves the store. If nobody does, it runs argv
// in the background, which must call [Serve] as a detached daemon.
//
// It is meant to be all that its process does: it gives up the descriptors
// that it inherited, and leaves the daemon for init to adopt.
func Start(store string, argv []string) error {
	if err := errors.Join(prepareStore(store), withholdDescriptors()); err != nil {
		return err
	}
	// Starters take turns. Locking the directory itself leaves nothing behind
	// in one that turns out to be no store.
	turn, err := os.Open(store)
	if err != nil {
		return err
	}
	defer turn.Close()
	deadline := time.Now().Add(busyPatience)
	if err := unix.Flock(int(turn.Fd()), unix.LOCK_EX); err != nil {
		return fmt.Errorf("cannot lock %s: %w", phrase.Quote(store), err)
	}
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		conn, err := wire.Dial(store)
		if err == nil {
			return conn.Close()
		}
		if wire.Absent(err) {
			err = spawn(argv)
		}
		if !errors.Is(err, api.ErrBusy) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

func spawn(argv []string) error {
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	defer r.Close()
	cmd := environ.Command(context.Background(), "/", nil, argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = w, w
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(cmd.Start(), w.Close()); err != nil {
		return err
	}
	said, err := bufio.NewReader(r).ReadString(ready)
	if err == nil {
		return cmd.Process.Release()
	}
	err = cmd.Wait()
	if said = wire.Complaint(said); said == "" {
		return api.Errorf(api.ErrFailed, "it ended without a word (%v)", err)
	}
	if cmd.ProcessState.ExitCode() == ExitBusy {
		return api.Errorf(api.ErrBusy, "%s", said)
	}
	return api.Errorf(api.ErrFailed, "%s", said)
}

// detach tells the starter that the daemon listens, and turns the standard
// streams to the log, if there is one, so that a crash leaves its trace there.
func detach(log *os.File) error {
	_, _ = os.Stdout.Write([]byte{ready}) // the starter may have been interrupted
	if log == nil {
		return nil
	}
	return errors.Join(unix.Dup2(int(log.Fd()), unix.Stdout), unix.Dup2(int(log.Fd()), unix.Stderr))
}

// withholdDescriptors keeps inherited descriptors from the daemon, in which
// one end of a caller's pipe, or its lock, would stay open for days.
func withholdDescriptors() error {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil && fd > unix.Stderr {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

// prepareStore makes the store's directory if need be, and sees that it is this
// user's: root's daemon would fill another user's store with files of its own.
func prepareStore(store string) error {
	if err := os.MkdirAll(store, 0o700); err != nil {
		return fmt.Errorf("cannot make the store: %w", err)
	}
	var stat unix.Stat_t
	if err := unix.Stat(store, &stat); err != nil {
		return fmt.Errorf("cannot use the store %s: %w", phrase.Quote(store), err)
	}
	if int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("the store %s belongs to user %d; run snapfs as that user, or choose another with --store", phrase.Quote(store), stat.Uid)
	}
	return nil
}
