package realdir

import (
	"context"
	"errors"
	"time"

	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
	"github.com/snapfs-go/snapfs/snapshot"
)

// A sweep is the walk in the background that finds the changes of which the kernel
// says nothing. It compares a directory's files with its last import, and marks
// those that differ for the next. It takes no lock and stores nothing.

const (
	// sweepEvery is the time from one look at all files to the next.
	sweepEvery = lateBound / 2
	// sweepRest is how many times as long as a sweep took the next one waits, at least.
	sweepRest = 10
)

// Run sweeps the watched directories, and drops unused ones, until ctx ends.
func (ws *Watches) Run(ctx context.Context) {
	tick := time.NewTicker(sweepEvery / 6)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			ws.tend(ctx)
		}
	}
}

func (ws *Watches) tend(ctx context.Context) {
	ws.dropIf(func(_ string, w *watch) bool { return ws.now().Sub(w.used) > watchLife })
	for _, w := range ws.due() {
		ws.sweep(ctx, w)
	}
}

func (ws *Watches) due() (due []*watch) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	now := ws.now()
	for _, w := range ws.byRef {
		if w.tree.State().Watched > 0 && now.Sub(w.checked()) >= sweepEvery && now.After(w.rested) {
			due = append(due, w)
		}
	}
	return due
}

// sweep counts only if it gets through. Otherwise an import walks in time, and
// reports whatever is wrong.
func (ws *Watches) sweep(ctx context.Context, w *watch) {
	unpin := ws.store.Pin()
	defer unpin()
	ws.mu.Lock()
	began, on := ws.now(), w.basis
	ws.mu.Unlock()
	s := sweeper{ctx: ctx, trees: ws.trees, w: w, gitDir: on.gitDir}
	err := s.top(w.dir, "", on.root)
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w.rested = began.Add(sweepRest * ws.now().Sub(began))
	if err == nil {
		w.swept = began
	}
}

var errSweepEnded = errors.New("there is nothing to sweep")

type sweeper struct {
	ctx    context.Context
	trees  *snapshot.Store
	w      *watch
	gitDir string
	// served has the paths of snapfs's mounts, which this very process may serve.
	served map[string]bool
}

// top sweeps a real directory that stands at path in the tree.
func (s sweeper) top(dir, path string, e snapshot.Entry) error {
	if !e.IsDir() || s.w.dropped.Load() {
		return errSweepEnded
	}
	table, err := mounttab.Own()
	if err != nil {
		return err
	}
	s.served = map[string]bool{}
	for _, m := range table {
		if m.Type != mounttab.Snapfs {
			continue
		}
		if abspath.Within(dir, m.Point) {
			return errSweepEnded
		}
		if rel, ok := abspath.Below(dir, m.Point); ok {
			s.served[snapshot.Join(path, rel)] = true
		}
	}
	fd, err := dirfd.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer fd.Close()
	return s.dir(fd, path, e)
}

func (s sweeper) dir(fd dirfd.FD, path string, dir snapshot.Entry) error {
	if s.ctx.Err() != nil || s.w.dropped.Load() {
		return errSweepEnded
	}
	entries, err := s.trees.List(dir)
	if err != nil {
		return err
	}
	for i := range entries {
		if err := s.entry(fd, snapshot.Join(path, entries[i].Name), &entries[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s sweeper) entry(parent dirfd.FD, path string, e *snapshot.Entry) error {
	if !e.Visible() || s.served[path] {
		return nil
	}
	if path == ".git" && s.gitDir != "" {
		return s.top(s.gitDir, path, *e)
	}
	st, err := parent.Lstat(e.Name)
	found := snapshot.FromStat(&st)
	if err != nil || found.Ctime != e.Ctime || found.Mtime != e.Mtime || found.Size != e.Size || found.Mode() != e.Mode() {
		s.w.tree.Revisit(path)
	}
	if !e.IsDir() || !found.IsDir() {
		return nil
	}
	fd, err := parent.OpenDir(e.Name)
	if err != nil {
		return err
	}
	defer fd.Close()
	return s.dir(fd, path, *e)
}
