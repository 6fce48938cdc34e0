package engine

import (
	"os"
	"path/filepath"

	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
)

// A record names things outside its store: directories, mounts, a landing that
// was under way, a strategy's resources. When the store is copied, all of those
// stay the first store's. This file takes them out of the copy's records, once, as
// those are loaded.

// adaptToStore fits a sandbox to the store that it was found in, which may have
// been renamed or copied. It runs before anything else knows of the sandbox.
func adaptToStore(s *sandbox) error {
	here := realdir.HomeAt(s.e.dir)
	if s.rec.State().Store == here {
		return nil
	}
	isInPlace := s.rec.InPlace()
	locked := s.rec.Lock()
	first := formerHome(&locked.Record, here)
	copied := realdir.IsCopy(here, first)
	cameAlong := !s.work.Can().SelfManaged && !isInPlace && moveWithStore(&locked.Record, first, here)
	if copied {
		disown(s, &locked.Record, first, cameAlong)
	}
	locked.Store = here
	locked.Assume()
	locked.Unlock()
	if !copied {
		return nil
	}
	// The copy makes containers of its own from the checkpoints.
	return s.containers.Disown()
}

// formerHome returns the store in which a record was written. One that does not
// say is taken to be at home, unless its default place shows otherwise.
func formerHome(r *record.Record, here record.Home) record.Home {
	if r.Store.Path != "" {
		return r.Store
	}
	parent, name := filepath.Split(string(r.Path))
	if filepath.Base(parent) != mountsDir {
		return here
	}
	if _, err := realdir.Identify(filepath.Join(string(here.Path), mountsDir, name)); err != nil {
		return here
	}
	former := filepath.Dir(filepath.Clean(parent))
	_, placeErr := os.Lstat(string(r.Path))
	_, storeErr := os.Lstat(filepath.Join(former, "format"))
	if placeErr == nil && storeErr != nil {
		return here // The user's own directory happens to be named like a default place.
	}
	return record.Home{Path: api.Text(former)}
}

// moveWithStore follows a place that lies in the store, and reports whether it does.
func moveWithStore(r *record.Record, from, to record.Home) bool {
	rel, inStore := abspath.Below(string(from.Path), string(r.Path))
	if !inStore {
		return false
	}
	path := api.Text(filepath.Join(string(to.Path), rel))
	if r.Landing != nil && r.Landing.Dir == r.Path {
		moved := *r.Landing
		moved.Dir = path
		r.Landing = &moved
	}
	r.Path = path
	return true
}

// disown takes from a copied record all that is the first store's. cameAlong
// says that the sandbox's place lies in the store.
func disown(s *sandbox, r *record.Record, first record.Home, cameAlong bool) {
	// Behind a symlink or a mount, both stores may have the same directory.
	ownDir := cameAlong && (r.DirID == "" || realdir.Check(r.Place) != nil)
	if r.Landing != nil && (!ownDir || r.Landing.Dir != r.Path || s.work.IsMount()) {
		r.Landing = nil
	}
	switch can := s.work.Can(); {
	case s.work.IsMount():
		r.Place, r.Mounted = record.Place{Path: api.Text(s.e.sandboxes.defaultPlace(s.name)), Made: true}, false
	case s.rec.InPlace(), can.NoFiles, can.Database:
		// Nothing of these outlives the store's owner, except the source.
	case ownDir && can.Copyable:
		r.DirID = ""
	default:
		r.CopiedFrom, r.Made, r.Mounted = first.Path, false, false
	}
}
