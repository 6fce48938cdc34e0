package dirwrite

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/git/gitpath"
	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/snapshot"
)

// ErrGitBusy reports a lock of git's that stayed taken. It comes in an
// [io/fs.PathError] with the lock's path.
var ErrGitBusy = errors.New("git holds it")

// gitPatience is how long a change waits for all of git's locks together.
const gitPatience = 2 * time.Second

// lockPaths lists the lock files that the plan needs, in the order to take them.
// A "git gc" starts by locking gc.pid, so none can start while we have that.
func (a *applier) lockPaths() (paths []string) {
	for _, repo := range a.guards.Repos {
		paths = append(paths, repo+"/gc.pid.lock")
	}
	for _, file := range a.guards.Locked {
		paths = append(paths, file+".lock")
	}
	return paths
}

// lockText is what our locks hold. It is the proof that this plan made one.
func (a *applier) lockText() string { return "snapfs " + a.plan.ID + "\n" }

// lockGit takes git's locks, and then checks that git has not changed what they
// guard since the plan was made.
func (a *applier) lockGit() error {
	c := a.cursor()
	defer c.Close()
	deadline := time.Now().Add(gitPatience)
	for _, path := range a.lockPaths() {
		if err := a.await(path, deadline, func() (bool, error) { return a.tryLock(c, path) }); err != nil {
			return err
		}
		// A gc that is running must be able to finish, so no other lock is taken before it has.
		if repo, name := snapshot.Split(path); name == "gc.pid.lock" {
			pidFile := repo + "/gc.pid"
			if err := a.await(pidFile, deadline, func() (bool, error) { return !gcRuns(c, pidFile), nil }); err != nil {
				return err
			}
		}
	}
	if err := a.discardModel(); err != nil {
		return err
	}
	return a.checkGit()
}

// await calls try until it succeeds. Path is the file that it is waiting on.
func (a *applier) await(path string, deadline time.Time, try func() (bool, error)) error {
	const longestPause = 20 * time.Millisecond
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		if done, err := try(); done || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return failed("lock", path, ErrGitBusy)
		}
		select {
		case <-a.ctx.Done():
			return a.ctx.Err()
		case <-time.After(pause):
		}
	}
}

// tryLock makes one lock file, unless someone else has it. The lock is a link to
// a synced model, so no crash leaves one without its text.
func (a *applier) tryLock(c *dirfd.Cursor, path string) (bool, error) {
	model, err := a.modelFor(path)
	var at place
	if err == nil {
		at, err = locate(c, path)
	}
	if err == nil {
		err = a.do("lock", path, func() error { return unix.Linkat(int(model.dir), model.name, int(at.dir), at.name, 0) })
		if isAny(err, unix.EXDEV, unix.EMLINK, unix.EPERM) || unsupported(err) {
			err = a.writeLock(at)
		}
	}
	switch {
	case isAny(err, unix.EEXIST):
		return a.ownsLock(at), nil
	case vanished(err):
		// A ref without a directory has no file to guard. If git makes the
		// directory meanwhile, ours cannot be moved into place.
		return true, nil
	}
	return err == nil, err
}

// modelFor returns a hidden file with our text in the git directory of path.
func (a *applier) modelFor(path string) (place, error) {
	gitDir, _ := gitpath.Split(path)
	if a.model.path == gitDir {
		return a.model, nil
	}
	if err := a.discardModel(); err != nil {
		return place{}, err
	}
	a.modelCursor.Root, a.modelCursor.Grafts = a.root, a.grafts
	dir, err := a.modelCursor.Dir(gitDir)
	if err != nil {
		return place{}, failed("open", gitDir, err)
	}
	a.model = place{dir, a.prefix() + "lock", gitDir}
	if err := a.markDirty(gitDir); err != nil {
		return place{}, err
	}
	return a.model, a.writeLock(a.model)
}

func (a *applier) discardModel() error {
	if a.model.path == "" {
		return nil
	}
	if err := a.discard(a.model); err != nil {
		return err
	}
	a.model = place{}
	return nil
}

func (a *applier) writeLock(at place) error {
	return a.do("write lock", at.path, func() error {
		fd, err := at.dir.Create(at.name)
		if err != nil {
			return err
		}
		defer fd.Close()
		if _, err = unix.Write(int(fd), []byte(a.lockText())); err == nil {
			err = syncFile(fd)
		}
		if err != nil {
			return errors.Join(err, unix.Unlinkat(int(at.dir), at.name, 0))
		}
		return nil
	})
}

func (a *applier) ownsLock(at place) bool { return readStart(at) == a.lockText() }

// readStart returns the start of a file, or nothing if it cannot be read.
func readStart(at place) string {
	fd, err := at.dir.OpenFile(at.name)
	if err != nil {
		return ""
	}
	defer fd.Close()
	var buf [512]byte
	n, _ := fd.ReadAt(buf[:], 0)
	return string(buf[:n])
}

// unlockGit removes the locks of this plan that lie in dir, those from before a
// crash too. It leaves any that another program has put in their place.
func (a *applier) unlockGit(dir string) error {
	c := a.cursor()
	defer c.Close()
	errs := []error{a.discardModel()}
	for _, path := range slices.Backward(a.lockPaths()) {
		if !snapshot.Within(path, dir) {
			continue
		}
		at, err := locate(c, path)
		if err == nil && a.ownsLock(at) {
			parent, _ := snapshot.Split(path)
			err = errors.Join(a.discard(at), a.markDirty(parent))
		}
		if !vanished(err) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// markDirty has a directory synced at the end, even if no step goes through it.
func (a *applier) markDirty(path string) error {
	for _, d := range a.dirs {
		if d.path == path {
			d.dirty = true
			return nil
		}
	}
	to, err := a.trees.Find(a.plan.To, path)
	a.dirs = append(a.dirs, &directory{path: path, to: to, dirty: true})
	return err
}

// gcRuns judges a gc.pid as git does. It counts for twelve hours, unless its
// process is known to have gone.
func gcRuns(c *dirfd.Cursor, pidFile string) bool {
	at, err := locate(c, pidFile)
	if err != nil {
		return false
	}
	st, err := at.dir.Lstat(at.name)
	if err != nil || time.Since(snapshot.FromStat(&st).Mtime.Std()) > 12*time.Hour {
		return false
	}
	var pid int
	var host string
	if _, err := fmt.Sscan(readStart(at), &pid, &host); err != nil || pid <= 0 {
		return false
	}
	here, _ := os.Hostname() // without a name, every gc counts as another machine's
	return host != here || !errors.Is(unix.Kill(pid, 0), unix.ESRCH)
}
