package realdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// ErrReplaced reports that another directory has taken a place's path.
var ErrReplaced = errors.New("another directory has taken its place")

// subvolumeMark begins the part of an identity that names a btrfs subvolume. That
// part is stored only for a directory that a driver has replaced, so that other
// records stay as older versions of snapfs write and expect them.
const subvolumeMark = "/"

func withoutSubvolume(id record.DirID) record.DirID {
	short, _, _ := strings.Cut(string(id), subvolumeMark)
	return record.DirID(short)
}

// isReplaced reports whether the directory with the identity id is known not to be p's.
func isReplaced(p record.Place, id record.DirID) bool {
	return p.DirID != "" && p.DirID != id && p.DirID != withoutSubvolume(id)
}

// Take makes the place's directory if it is missing. It returns the place as it
// is now, and the names in it. It refuses a place on which a sandbox is mounted.
func Take(p record.Place) (record.Place, []string, error) {
	path := string(p.Path)
	if holdsSandbox(path) {
		return p, nil, api.Errorf(api.ErrExists,
			"another sandbox or overlay is mounted at %s\nUnmount it, or choose another directory.", phrase.Quote(path))
	}
	// Overlayfs gives a directory of a container's image a new identity at its
	// first change, so change it now, to no effect. If that fails, later changes
	// fail too, and the identity stays.
	_ = os.Lchown(path, -1, -1)
	id, err := Identify(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := os.MkdirAll(path, 0o755); err != nil {
			return p, nil, err
		}
		p.Made = true
		id, err = Identify(path)
	case isReplaced(p, id):
		p.Made = false
	}
	if err != nil {
		return p, nil, err
	}
	if p.DirID != id {
		p.DirID = withoutSubvolume(id)
	}
	names, err := namesIn(path)
	return p, names, err
}

// TakeEmpty is [Take] for a directory that must be empty.
func TakeEmpty(p record.Place) (record.Place, error) {
	p, names, err := Take(p)
	if err == nil && len(names) > 0 {
		err = api.Errorf(api.ErrExists, "%s is not empty\nChoose an empty directory, or a new one.",
			phrase.Quote(string(p.Path)))
	}
	return p, err
}

// Check fails if the place's directory is missing, or is known to be another.
func Check(p record.Place) error {
	id, err := Identify(string(p.Path))
	if err == nil && isReplaced(p, id) {
		return ErrReplaced
	}
	return err
}

// Names lists what the directory holds, unless a sandbox is mounted on it or
// it cannot be read.
func Names(p record.Place) []string {
	if holdsSandbox(string(p.Path)) {
		return nil
	}
	names, _ := namesIn(string(p.Path))
	return names
}

// Vacate removes the directory if snapfs made it and it is still empty.
func Vacate(p record.Place) {
	if p.Made && Check(p) == nil {
		_ = os.Remove(string(p.Path)) // This fails if someone has put files there, which stay.
	}
}

func namesIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return names, err
}

// holdsSandbox reports whether dir is a mount of a kind that sandboxes use.
func holdsSandbox(dir string) bool {
	if !mounttab.MayBePoint(dir) {
		return false
	}
	table, _ := mounttab.Own() // Where there is no mount table, snapfs mounts nothing.
	return slices.ContainsFunc(table, func(m mounttab.Mount) bool {
		return m.Point == dir && (m.Type == mounttab.Snapfs || m.Type == "overlay" || m.Type == "fuse.fuse-overlayfs")
	})
}

// HomeAt describes the store in dir.
func HomeAt(dir string) record.Home {
	id, _ := Identify(dir) // Without an identity, a store is known by its path.
	return record.Home{Path: api.Text(dir), ID: withoutSubvolume(id)}
}

// IsCopy reports whether here is a copy of the store first, rather than that
// very store, perhaps under a new name.
func IsCopy(here, first record.Home) bool {
	known := here.ID != "" && first.ID != ""
	if known && here.ID != first.ID {
		return true
	}
	// A snapshot of a whole filesystem keeps identities, as a rename does. But
	// after a snapshot the first store is still at its path.
	if known && HomeAt(string(first.Path)).ID != first.ID {
		return false
	}
	theirs, err := os.Stat(filepath.Join(string(first.Path), "format"))
	if err != nil {
		return false
	}
	ours, err := os.Stat(filepath.Join(string(here.Path), "format"))
	return err == nil && !os.SameFile(ours, theirs)
}
