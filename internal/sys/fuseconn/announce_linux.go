package fuseconn

import (
	"bufio"
	"context"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/sys/procs"
)

// announceDelay gathers a burst of changes into one actor.
const announceDelay = 20 * time.Millisecond

// announcements are the changes that wait for the next actor.
type announcements struct {
	mu      sync.Mutex
	changes []Change
	due     bool
}

// Act is a creation or deletion that the actor is performing. The filesystem must
// let the actor's requests succeed without changing anything. Its methods accept nil.
type Act struct {
	Change
	pid uint32
}

// Acting returns what the actor is performing at this moment, or nil.
func (c *Conn) Acting() *Act { return c.acting.Load() }

// Sent reports whether a request is the actor's.
func (a *Act) Sent(in *fuse.InHeader) bool { return a != nil && in.Pid == a.pid }

// Concerns reports whether the act is about this name.
func (a *Act) Concerns(dir uint64, name string) bool {
	return a != nil && a.DirNode == dir && a.Name == name
}

// Acknowledge answers the STATFS by which the actor asks whether it is known, and
// is in the right directory. It reports false for any other.
func (a *Act) Acknowledge(in *fuse.InHeader, out *fuse.StatfsOut) bool {
	if !a.Sent(in) || in.NodeId != a.DirNode {
		return false
	}
	out.NameLen = acknowledged
	return true
}

// Announce soon tells the mount's watchers of these changes. It does not wait.
func (c *Conn) Announce(changes []Change) {
	a := &c.announcements
	a.mu.Lock()
	defer a.mu.Unlock()
	a.changes = append(a.changes, changes...)
	if !a.due && len(a.changes) > 0 {
		a.due = true
		time.AfterFunc(announceDelay, c.announceWaiting)
	}
}

func (c *Conn) announceWaiting() {
	a := &c.announcements
	a.mu.Lock()
	changes := a.changes
	a.changes = nil
	a.mu.Unlock()
	if !c.stopping.Load() {
		_ = c.runActor(changes) // The files are right all the same.
	}
	a.mu.Lock()
	a.due = false
	a.mu.Unlock()
	c.Announce(nil)
}

func (c *Conn) runActor(changes []Change) error {
	cmd := environ.Command(context.Background(), "/", nil, "/proc/self/exe")
	cmd.Args = []string{actorName, c.dir, strconv.FormatUint(c.device, 10)}
	orders, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer func() {
		_ = orders.Close()
		_ = cmd.Wait()
	}()
	for _, change := range c.watchedNames(changes) {
		if err := c.perform(&Act{change, uint32(cmd.Process.Pid)}, orders, replies); err != nil {
			return err
		}
	}
	buffered := bufio.NewWriter(orders)
	for _, path := range modifiedPaths(changes) {
		_, _ = buffered.Write(order{kind: Modified, path: path}.encode()) // Flush reports the error.
	}
	return buffered.Flush()
}

// perform has the actor act one change out, and waits until it has, or has died.
func (c *Conn) perform(act *Act, orders io.Writer, replies io.Reader) error {
	c.acting.Store(act)
	defer c.acting.Store(nil)
	if _, err := orders.Write(order{act.Kind, act.Type, path.Join(act.Dir, act.Name)}.encode()); err != nil {
		return err
	}
	_, err := io.ReadFull(replies, make([]byte, 1))
	return err
}

// watchedNames returns the creations and deletions in directories that someone
// watches. Acting one out locks its directory, which is not worth it for nobody.
func (c *Conn) watchedNames(changes []Change) []Change {
	names := slices.DeleteFunc(slices.Clone(changes), func(change Change) bool { return change.Kind == Modified })
	// Only root can see the watches of other users.
	if len(names) == 0 || c.opts.AllowOther && os.Geteuid() != 0 {
		return names
	}
	watched := procs.WatchedInodes(c.device)
	return slices.DeleteFunc(names, func(change Change) bool { return !watched[change.DirIno] })
}

// modifiedPaths lists the changed files, and the directories whose names changed.
func modifiedPaths(changes []Change) []string {
	var paths []string
	for _, change := range changes {
		if change.Kind != Deleted {
			paths = append(paths, path.Join(change.Dir, change.Name))
		}
		if change.Kind != Modified {
			paths = append(paths, path.Clean(change.Dir))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
