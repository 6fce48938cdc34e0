package workspace

import (
	"context"
	"errors"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Plan says what is to become of the present tree. It runs with the record or the
// workspace's directory locked, so it must not save the workspace, publish the
// record, or import a directory that may overlap the workspace's.
type Plan = func(present snapshot.Entry) (record.Transition, error)

// Replace brings the files to the tree that plan answers with, and durably
// publishes the transition. Writers to a view wait while plan runs.
func (w *Workspace) Replace(ctx context.Context, plan Plan) error {
	return w.backend.replace(ctx, plan)
}

// errOutdated says that the files changed while a plan was made.
var errOutdated = errors.New("the plan is out of date")

// ReplaceSlowly is Replace for a plan that may be slow and can be repeated.
// Programs go on writing while it runs, and if one does, it runs again. The last
// run holds them up, so that a constant writer cannot put it off for ever.
func (w *Workspace) ReplaceSlowly(ctx context.Context, plan Plan) error {
	if !w.can.Served {
		return w.Replace(ctx, plan)
	}
	const runsBesideWriters = 2
	for range runsBesideWriters {
		planned, err := w.Present(ctx)
		if err != nil {
			return err
		}
		t, err := plan(planned)
		if err != nil {
			return err
		}
		err = w.Replace(ctx, func(present snapshot.Entry) (record.Transition, error) {
			if present != planned {
				return record.Transition{}, errOutdated
			}
			return t, nil
		})
		if !errors.Is(err, errOutdated) {
			return err
		}
	}
	return w.Replace(ctx, plan)
}

// Attainable returns the tree that the workspace will really hold once it has
// been brought from present to wanted, so that the history can record that one.
func (w *Workspace) Attainable(ctx context.Context, present, wanted snapshot.Entry) (snapshot.Entry, error) {
	inPlace := w.rec.InPlace()
	var gitDirs []string
	removed := map[string]snapshot.Entry{}
	var find func(dir string, a, b snapshot.Entry) error
	find = func(dir string, a, b snapshot.Entry) error {
		err := w.rec.Trees.DiffDir(a, b, func(a, b snapshot.Entry) error {
			switch {
			case !a.Visible():
			case a.Name == ".git" && inPlace:
				// This is the user's real repository, which snapfs never rewinds.
				gitDirs = append(gitDirs, snapshot.Join(dir, a.Name))
			case b.Type == snapshot.TypeOpaque && w.can.Served:
				// A view loses what it made at an excluded path, and a diff must say so.
				removed[snapshot.Join(dir, a.Name)] = snapshot.Entry{}
			case a.IsDir() && (b.IsDir() || inPlace):
				return find(snapshot.Join(dir, a.Name), a, b)
			}
			return nil
		})
		if w.can.Served && record.IsDamage(err) {
			// A restore must be able to leave a damaged directory behind. The caller
			// checks that the wanted tree is whole.
			return nil
		}
		return err
	}
	if err := find("", present, wanted); err != nil {
		return wanted, err
	}
	if len(gitDirs) == 0 {
		return w.rec.Trees.Edit(wanted, removed)
	}
	m := w.rec.Merger()
	m.InPlace = false
	return m.TakePaths(ctx, wanted, present, gitDirs)
}
