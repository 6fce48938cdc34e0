package changeset

import (
	"context"

	"github.com/snapfs-go/snapfs/snapshot"
)

// BaseShift is a change that was made to one base, and is wanted in another.
type BaseShift struct {
	From, To snapshot.Entry
	// Sandbox is the tree that goes with the other base.
	Sandbox snapshot.Entry
	// Deleted says that the sandbox lacks a file of To because it deleted it.
	Deleted bool
	// Left is as for [Merger.UndoBase].
	Left []string
}

// ShiftBase makes a change in a base that has another past. That base and its
// sandbox may never have seen the edits of the user's that the change builds on.
// A commit would revert them if the base alone got them, so the base gains only
// files that the sandbox has too, and a git ref moves only from where it is in From.
func (m Merger) ShiftBase(ctx context.Context, base snapshot.Entry, shift BaseShift) (snapshot.Entry, error) {
	left := append([]string{}, shift.Left...)
	err := m.eachChange("", shift.From, shift.To, func(path string, from, _ snapshot.Entry) error {
		if from.Name != ".git" || !from.IsDir() {
			return nil
		}
		refs, err := m.refsApart(path, base, from)
		left = append(left, refs...)
		return err
	})
	if err != nil {
		return base, err
	}
	shifted, err := m.UndoBase(ctx, shift.To, shift.From, base, left...)
	if err != nil {
		return base, err
	}
	unwanted := map[string]snapshot.Entry{}
	if err := m.findGains("", base, shifted, shift, unwanted); err != nil {
		return base, err
	}
	return m.Trees.Edit(shifted, unwanted)
}

// DropFromBase takes out of base the files that differ between from and to. It
// stands in for [Merger.ShiftBase] where their contents can no longer be read.
func (m Merger) DropFromBase(base, from, to snapshot.Entry) (snapshot.Entry, error) {
	dropped := map[string]snapshot.Entry{}
	err := m.eachChange("", from, to, func(path string, old, _ snapshot.Entry) error {
		e, err := m.Trees.Find(base, path)
		if e.Visible() && old.Name != ".git" {
			dropped[path] = snapshot.Entry{}
		}
		return err
	})
	if err != nil {
		return base, err
	}
	return m.Trees.Edit(base, dropped)
}

// eachChange calls fn for each topmost difference. A git directory counts as one.
func (m Merger) eachChange(dir string, a, b snapshot.Entry, fn func(path string, a, b snapshot.Entry) error) error {
	return m.Trees.DiffDir(a, b, func(a, b snapshot.Entry) error {
		path := snapshot.Join(dir, b.Name)
		switch {
		case sameThroughout(a, b):
			return nil
		case a.IsDir() && b.IsDir() && b.Name != ".git":
			return m.eachChange(path, a, b, fn)
		}
		return fn(path, a, b)
	})
}

// refsApart lists, as [Outcome.Left] does, the refs of the git directory at path
// that base does not have as from does.
func (m Merger) refsApart(path string, base, from snapshot.Entry) ([]string, error) {
	dir, err := m.Trees.Find(base, path)
	if err != nil || !dir.IsDir() {
		return nil, err
	}
	ours, theirs, err := readBoth(m.Trees, dir, from)
	if err != nil {
		return nil, err
	}
	var apart []string
	if ours.Head != theirs.Head {
		apart = append(apart, path+"/HEAD")
	}
	for _, name := range ours.DifferingRefs(theirs) {
		apart = append(apart, path+"/"+name)
	}
	return apart, nil
}

// findGains adds to unwanted what shifted has, base lacks, and the sandbox does
// not account for.
func (m Merger) findGains(dir string, base, shifted snapshot.Entry, shift BaseShift, unwanted map[string]snapshot.Entry) error {
	return m.eachChange(dir, base, shifted, func(path string, old, gained snapshot.Entry) error {
		if !gained.Visible() || old.Type == gained.Type {
			return nil
		}
		e, err := m.Trees.Find(shift.Sandbox, path)
		switch {
		case err != nil:
			return err
		case e.IsDir() && gained.IsDir() && gained.Name != ".git":
			return m.findGains(path, old, gained, shift, unwanted)
		case e.SameData(gained) && e.Content == gained.Content, shift.Deleted && !e.Exists():
			return nil
		}
		unwanted[path] = snapshot.Entry{}
		return nil
	})
}
