package fusefs

import (
	"fmt"

	"github.com/snapfs-go/snapfs/internal/sys/fuseconn"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Swapped lists what the kernel must forget after a swap.
type Swapped struct {
	view   *View
	kernel notifier
	names  []place
	// Of dirs the kernel forgets attributes and entries, of files the attributes.
	dirs, files []uint64
	// gone holds the files and directories that lost their last name, by that name.
	gone map[place]uint64
	// changed lists what a watcher could be waiting for.
	changed []fuseconn.Change
	// lost says that the changed names of the root are not known.
	lost bool
	// relink says that hard-linked files may have names that are not loaded.
	relink bool
}

// Swap moves the view to another tree. With all changes held up, it cuts, gives
// the result to plan, and replaces the nodes that differ in the tree that plan
// returns. A replaced file lives on, nameless, for those who have it open; a
// directory that is in both trees stays. Swap can fail only before plan has
// returned a directory, and then changes nothing.
//
// Plan may call [View.Live], but must not cut or touch the mount. It should be
// quick: a change that waits for it keeps the kernel's lock on its file or
// directory, and so holds up the readers of that one.
func (v *View) Swap(plan func(present snapshot.Entry) (snapshot.Entry, error)) (*Swapped, error) {
	v.cutMu.Lock()
	defer v.cutMu.Unlock()
	v.setFrozen(true)
	defer v.setFrozen(false)
	present, err := v.cut()
	if err != nil {
		return nil, err
	}
	planned, err := plan(present)
	if err != nil {
		return nil, err
	}
	if !planned.IsDir() {
		return nil, fmt.Errorf("the root of a view: %w", snapshot.ErrNotDir)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	s := &Swapped{view: v, kernel: v.kernel, gone: map[place]uint64{}}
	if planned != present && !s.swapDir(v.root, ".", planned) {
		s.dropKids(v.root)
		v.root.e, s.lost, s.relink = planned, true, true
	}
	if s.relink && v.metLinks {
		s.mendLinks()
	}
	v.last = planned
	return s, nil
}

func (v *View) setFrozen(frozen bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.frozen = frozen
	v.wake.Broadcast()
}

// swapDir brings a loaded directory to the entry e. It reports false if either
// cannot be read; the caller then drops the directory, to be loaded on demand.
func (s *Swapped) swapDir(d *node, path string, e snapshot.Entry) bool {
	s.dirs = append(s.dirs, d.id)
	err := s.view.trees.DiffDir(d.e, e, func(before, after snapshot.Entry) error {
		name := after.Name
		n := d.dir.kids[name]
		if stub := d.dir.stub(name); stub != nil {
			n = s.view.replaceStub(d, stub, before)
		}
		if n != nil && n.dir != nil && after.IsDir() && s.swapDir(n, path+"/"+name, nameless(after)) {
			return nil
		}
		s.noteChange(d, path, before, after)
		if n != nil && sameFile(before, after) {
			n.e = nameless(after)
			s.files = append(s.files, n.id)
			return nil
		}
		s.relink = s.relink || after.Link != 0 || after.HasLinks
		d.dir.list.set(name, after.Visible())
		if n != nil {
			s.drop(d, name, n)
		}
		// Unless a child is loaded, the kernel can know only that a name is absent.
		if n != nil || !before.Visible() && after.Visible() {
			s.forgetName(d, name)
		}
		return nil
	})
	if err == nil {
		d.e = e
	}
	return err == nil
}

// sameFile reports whether two entries differ in attributes alone. Such a file
// keeps its node, so that whoever has it open is not cut off.
func sameFile(a, b snapshot.Entry) bool {
	return a.Type == snapshot.TypeFile && a.SameData(b) && a.Ino == b.Ino && a.Link == 0 && b.Link == 0
}

// noteChange notes a changed name in d, if the kernel holds d, as it does every
// directory that is watched.
func (s *Swapped) noteChange(d *node, path string, before, after snapshot.Entry) {
	if s.kernel == nil || d.lookups == 0 && d != s.view.root {
		return
	}
	change := fuseconn.Change{Dir: path, DirNode: d.id, DirIno: d.e.Ino, Name: after.Name, Type: uint32(after.Type)}
	switch {
	case !before.Visible() && !after.Visible():
		return
	case !after.Visible():
		change.Kind, change.Type = fuseconn.Deleted, uint32(before.Type)
	case before.Type != after.Type:
		change.Kind = fuseconn.Created
	default:
		change.Kind = fuseconn.Modified
	}
	s.changed = append(s.changed, change)
}

// drop takes a name, with all below it, from a loaded node.
func (s *Swapped) drop(d *node, name string, n *node) {
	detach(d, name, n)
	if n.dir != nil {
		s.dropKids(n)
		s.dirs = append(s.dirs, n.id)
	} else if n.lookups > 0 {
		s.files = append(s.files, n.id)
	}
	if len(n.names) == 0 {
		if n.lookups > 0 {
			s.gone[place{d, name}] = n.id
		}
		n.replaced = true
		s.view.prune(n)
	}
}

// dropKids takes all names, and the listing, from a directory.
func (s *Swapped) dropKids(d *node) {
	s.loadStubs(d)
	s.view.dropListing(d)
	for name, n := range d.dir.kids {
		s.drop(d, name, n)
		if !s.view.gone(d) {
			s.forgetName(d, name)
		}
	}
}

// loadStubs makes nodes of the stubs in d, since programs may have those files
// open. One whose entry cannot be read is lost to them.
func (s *Swapped) loadStubs(d *node) {
	if !d.dir.hasStubs() {
		return
	}
	for i := range d.dir.list.slots {
		stub := &d.dir.list.slots[i]
		if stub.lookups == 0 {
			continue
		}
		if _, errno := s.view.loadStub(d, stub); errno != 0 {
			s.forgetName(d, stub.name)
		}
	}
}

func (s *Swapped) forgetName(d *node, name string) {
	if s.kernel == nil || d.lookups == 0 && d != s.view.root {
		return
	}
	if d.dir.unsure == nil {
		d.dir.unsure = map[string]*Swapped{}
	}
	d.dir.unsure[name] = s
	s.names = append(s.names, place{d, name})
}

// mendLinks gives the loaded hard-linked files their new names. If those cannot
// be found it drops the files, since a change must reach all names or none.
func (s *Swapped) mendLinks() {
	grown, err := s.view.loadLinks()
	for _, n := range grown {
		if n.lookups > 0 {
			s.files = append(s.files, n.id)
		}
	}
	if err == nil {
		return
	}
	for _, n := range s.view.nodes {
		for n.e.Link != 0 && len(n.names) > 0 {
			p := n.names[0]
			s.drop(p.parent, p.name, n)
			s.forgetName(p.parent, p.name)
		}
	}
}

// Invalidate tells the kernel of the swap. It waits for requests under way, so
// the caller must hold no lock that [Options] callbacks take. Until it returns,
// programs may still see the old files. It does nothing without a mount.
func (s *Swapped) Invalidate() {
	if s.kernel == nil {
		return
	}
	if s.lost {
		s.kernel.ForgetAllNames()
	}
	for _, p := range s.names {
		if file, ok := s.gone[p]; ok {
			s.kernel.ForgetFile(p.parent.id, p.name, file)
		} else {
			s.kernel.ForgetName(p.parent.id, p.name)
		}
	}
	for _, id := range s.dirs {
		s.kernel.ForgetContent(id)
	}
	for _, id := range s.files {
		s.kernel.ForgetAttrs(id)
	}
	s.kernel.Announce(s.changed)
	s.view.mu.Lock()
	defer s.view.mu.Unlock()
	for _, p := range s.names {
		if p.parent.dir.unsure[p.name] == s {
			delete(p.parent.dir.unsure, p.name)
		}
	}
}
