package bench

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/snapshot"
)

// million reads the daemon's memory after a walk and a collection of very many files.
func (l *lab) million(ctx context.Context) error {
	empty, err := l.dir("empty")
	if err != nil {
		return err
	}
	s, err := l.newSandbox(ctx, empty)
	if err != nil {
		return err
	}
	// The files go straight into the store, since making them on a disk takes minutes.
	err = steps(s.job(ctx, "daemon", "stop"),
		func() error { return fillSandbox(ctx, s.dir, "main", l.Effort.Many) },
		s.job(ctx, "mount", "-s", "main"), s.job(ctx, "checkpoint"))
	if err != nil {
		return err
	}
	dots, err := l.in(s.path).output(ctx, "find", ".", "-type", "f", "-printf", ".")
	if err != nil {
		return err
	}
	if len(dots) != l.Effort.Many {
		return fmt.Errorf("find saw %d files, not %d", len(dots), l.Effort.Many)
	}
	if err := s.run(ctx, "gc"); err != nil {
		return err
	}
	pid, err := s.daemonPID(ctx)
	if err != nil {
		return err
	}
	peak, err := memoryOf(pid, "VmHWM")
	l.report.add(Key{Work: workMillion, Contestant: bySnapfs}, unitBytes, peak)
	return err
}

// fillSandbox replaces the files of a sandbox, in a store that no daemon has open.
func fillSandbox(ctx context.Context, dir, name string, files int) (err error) {
	objects, err := cas.Open(dir, cas.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, objects.Close()) }()
	trees := snapshot.NewStore(objects)
	ref, _ := objects.Ref(record.Refs + name) // Load reports one that is missing.
	state, err := record.Load(objects, trees, ref)
	if err != nil {
		return err
	}
	rec := record.New(dir, objects, trees, name, state)
	tree, err := generateTree(ctx, rec, files)
	if err != nil {
		return err
	}
	return rec.Update(func(st *record.State) { st.Work = tree })
}

// generateTree stores a tree of small files, all different, with up to 100 names in a directory.
func generateTree(ctx context.Context, rec *record.Handle, files int) (snapshot.Entry, error) {
	const perDir = 100
	root, now := rec.State().Work, snapshot.TimeOf(time.Now())
	e := snapshot.Entry{Perm: 0o755, UID: root.UID, GID: root.GID, Mtime: now, Ctime: now}
	if err := ctx.Err(); err != nil {
		return e, err
	}
	e.Ino = rec.NewIno()
	if files == 1 {
		e.Type = snapshot.TypeFile
		return rec.Trees.WriteFile(e, strings.NewReader(fmt.Sprintf("the content of file %d\n", e.Ino)))
	}
	each := (files + perDir - 1) / perDir
	var children []snapshot.Entry
	for ; files > 0; files -= each {
		child, err := generateTree(ctx, rec, min(each, files))
		if err != nil {
			return e, err
		}
		child.Name = "name" + strconv.Itoa(files)
		children = append(children, child)
	}
	e.Type = snapshot.TypeDir
	return rec.Trees.EditDir(e, children)
}
