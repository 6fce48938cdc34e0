package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/workdir"
	"github.com/snapfs-go/snapfs/strategy"
)

// A record names things outside its store: directories, mounts, a change that
// was under way, a strategy's resources. When the store is copied, all of those
// stay the first store's. This file cuts a copy loose from them, once, as its
// records are loaded.

// rehome fits the sandbox to the store that it was found in, which may have been
// renamed or copied. It runs before anything else knows of the sandbox.
func (s *sandbox) rehome() error {
	st := *s.now()
	here := workdir.HomeAt(s.e.dir)
	if st.Store == here {
		return nil
	}
	first := st.formerHome(here)
	copied := here.IsCopyOf(first)
	cameAlong := false
	if s.delegate() == nil && !s.inPlace() {
		cameAlong = st.moveWithStore(first, here)
	}
	if copied {
		s.disown(&st.record, first, cameAlong)
	}
	st.Store = here
	s.state.Store(&st)
	s.behind = true
	if !copied {
		return nil
	}
	// The copy makes containers of its own from the checkpoints.
	s.fleet.byKey = map[string]box{}
	if err := os.Remove(s.boxFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// formerHome returns the store in which the record was written. One that does
// not say is taken to be at home, unless its default place shows otherwise.
func (r *record) formerHome(here workdir.Home) workdir.Home {
	if r.Store.Path != "" {
		return r.Store
	}
	parent, name := filepath.Split(string(r.Path))
	if filepath.Base(parent) != mountsDir {
		return here
	}
	if _, err := workdir.Identify(filepath.Join(string(here.Path), mountsDir, name)); err != nil {
		return here
	}
	former := filepath.Dir(filepath.Clean(parent))
	_, placeErr := os.Lstat(string(r.Path))
	_, storeErr := os.Lstat(filepath.Join(former, "format"))
	if placeErr == nil && storeErr != nil {
		return here // The user's own directory happens to be named like a default place.
	}
	return workdir.Home{Path: api.Text(former)}
}

// moveWithStore follows a place that lies in the store, and reports whether it does.
func (r *record) moveWithStore(from, to workdir.Home) bool {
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

// disown takes from a copied record all that is the first store's. CameAlong
// says that the sandbox's place lies in the store.
func (s *sandbox) disown(r *record, first workdir.Home, cameAlong bool) {
	// Behind a symlink or a mount, both stores may have the same directory.
	ownDir := cameAlong && (r.DirID == "" || r.Check() != nil)
	if r.Landing != nil && (!ownDir || r.Landing.Dir != r.Path || s.space.isMount()) {
		r.Landing = nil
	}
	switch {
	case s.space.isMount():
		r.place, r.Mounted = place{Path: api.Text(s.e.defaultPlace(s.name))}, false
		r.Made = true
	case s.inPlace(), r.isContainer(), r.Strategy == strategy.TransactionRollback:
		// Nothing of these outlives the store's owner, except the source.
	case ownDir && r.Strategy != strategy.GitWorktree:
		r.DirID = ""
	default:
		r.CopiedFrom, r.Made, r.Mounted = first.Path, false, false
	}
}

// refuseIfCopied fails if the sandbox's files are another store's.
func (s *sandbox) refuseIfCopied() error {
	st := s.now()
	if st.CopiedFrom == "" {
		return nil
	}
	wayOut := ""
	if s.delegate() == nil && st.head != nil {
		wayOut = fmt.Sprintf("\nGo on in this store with \"snapfs fork NEW --at %d\", which lacks any later change.", st.head.Number)
		if _, inStore := abspath.Below(s.e.dir, s.path()); !inStore {
			wayOut = fmt.Sprintf("\nThey stay in %s.%s", phrase.Quote(s.path()), wayOut)
		}
	}
	return api.Errorf(api.ErrUnavailable, "this store is a copy, and the files of %s belong to the store that was at %s%s",
		s.name, phrase.Quote(string(st.CopiedFrom)), wayOut)
}
