package engine

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/workdir"
	"github.com/snapfs-go/snapfs/snapshot"
)

// refuseAdditions fails if someone put a file in the directory while it was
// being filled. As a part of the base, it would never be listed as a change.
func (d *dirSpace) refuseAdditions(dir string, wanted, made snapshot.Entry) error {
	return d.s.trees.DiffDir(wanted, made, func(a, b snapshot.Entry) error {
		path := snapshot.Join(dir, b.Name)
		if !a.Exists() {
			return api.Errorf(api.ErrExists, "%s appeared while the directory was being filled\nChoose a directory that nothing else writes to.",
				phrase.Quote(filepath.Join(d.s.path(), path)))
		}
		if a.IsDir() && b.IsDir() {
			return d.refuseAdditions(path, a, b)
		}
		return nil
	})
}

// refuseIfUnread fails if the tree lacks a path because that could not be read.
func (d *dirSpace) refuseIfUnread(tree snapshot.Entry) error {
	s := d.s
	skip := s.e.skipper(s.path(), s.now().Exclude)
	return s.trees.Walk(tree, "", func(path string, e snapshot.Entry) error {
		if e.Type != snapshot.TypeOpaque || skip != nil && (skip(path, true) || skip(path, false)) {
			return nil
		}
		return api.Errorf(api.ErrNeedsForce, "%s cannot be read\nMake it readable, and try again.", phrase.Quote(filepath.Join(s.path(), path)))
	})
}

// check fails unless the directory at the sandbox's path is the sandbox's.
func (d *dirSpace) check() error {
	s := d.s
	if !d.isPlain() {
		return nil
	}
	if err := s.refuseIfCopied(); err != nil {
		return err
	}
	err := s.now().Check()
	if errors.Is(err, workdir.ErrReplaced) || errors.Is(err, syscall.ENOTDIR) {
		return api.Errorf(api.ErrLost, "%s is not the directory that held the sandbox\nPut that one back, or leave an empty one there, which \"snapfs restore %d\" fills.",
			phrase.Quote(s.path()), s.head().Number)
	}
	return d.explainGone(err)
}

func (d *dirSpace) explainGone(err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return api.Errorf(api.ErrLost, "the sandbox's directory %s is gone\nIf it was moved, move it back. Otherwise make it again, empty, and \"snapfs restore %d\" fills it.",
		phrase.Quote(d.s.path()), d.s.head().Number)
}

// reach makes sure that a sandbox which seems to be at its path really is.
func (d *dirSpace) reach(ctx context.Context) error {
	if !d.isMount() {
		return d.check()
	}
	d.mounting.Lock()
	defer d.mounting.Unlock()
	return d.remount(ctx)
}

// refill takes an empty directory that stands in place of the sandbox's, and
// fills it with the files as they were last saved.
func (d *dirSpace) refill(ctx context.Context) error {
	s, st := d.s, d.s.now()
	if !d.isPlain() || st.CopiedFrom != "" || !errors.Is(st.Check(), workdir.ErrReplaced) {
		return nil
	}
	where, names, err := st.Take()
	if err != nil || len(names) > 0 {
		return err
	}
	if err := workdir.Fill(ctx, d.spec(), s.path(), st.Work, nil); err != nil {
		return err
	}
	notify.Notef(ctx, "%s is a new directory, and was filled with the sandbox as it was last saved", phrase.Quote(s.path()))
	return s.amend(func(st *state) { st.place = where })
}
