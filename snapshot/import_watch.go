package snapshot

import (
	"strings"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
)

// Watcher knows what may have changed in a real directory since its last import.
// Paths are relative to that directory. Its methods may be called concurrently.
type Watcher interface {
	// Begin and End surround one pass over the directory. A pass that fails has no End.
	Begin()
	End()
	// Enter is called before a directory is read. If known is true, all is as when it
	// was last entered, except at or below names. Otherwise it is listed.
	Enter(path string, fd dirfd.FD, device, inode uint64, local bool) (names []string, known bool)
	// Fence makes Enter tell of all changes up to now, and not only up to Begin.
	Fence()
	// Revisit counts a path as changed when its parent is next entered.
	Revisit(path string)
	// Distrust has the next pass list every directory.
	Distrust(why string)
}

// noWatcher knows nothing.
type noWatcher struct{}

func (noWatcher) Begin()          {}
func (noWatcher) End()            {}
func (noWatcher) Fence()          {}
func (noWatcher) Revisit(string)  {}
func (noWatcher) Distrust(string) {}

func (noWatcher) Enter(string, dirfd.FD, uint64, uint64, bool) ([]string, bool) { return nil, false }

// lookUp returns the entry in dir of each name. An absent one carries its name.
func (im *importer) lookUp(dir Entry, names []string) ([]*Entry, error) {
	entries := make([]*Entry, len(names))
	for i, name := range names {
		e, err := im.store.Lookup(dir, name)
		if err != nil {
			return nil, err
		}
		e.Name = name
		entries[i] = &e
	}
	return entries, nil
}

// revisitIfRecent has the next import look at a name in d, or with "" at d, if its
// times cannot be trusted yet. So an entry that an import passes over was at rest
// when it was read, and [Imported.Started] holds for it too.
func (im *importer) revisitIfRecent(d *sourceDir, name string, e *Entry) {
	if !Settled(e.Ctime, im.started, d.local) {
		im.opts.Watcher.Revisit(strings.TrimSuffix(Join(d.path, name), "/"))
	}
}

// revisitMounts marks the paths at which another directory can appear unreported.
// That is done before a pass for those that have come, and after it for those that
// will have gone by the next.
func (im *importer) revisitMounts() {
	for path := range im.mounts {
		im.opts.Watcher.Revisit(path)
	}
	if im.opts.GitDir != "" {
		im.opts.Watcher.Revisit(".git")
	}
}
