package workdir

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// ErrReplaced reports that another directory has taken a place's path.
var ErrReplaced = errors.New("another directory has taken its place")

// Place is the directory in which a sandbox stands, or on which it is mounted.
type Place struct {
	Path api.Text `json:"path"`
	// Made says that snapfs made the directory, and so removes it.
	Made bool `json:"made,omitempty"`
	// DirID is empty if the directory's identity is not known.
	DirID ID `json:"dir_id,omitempty"`
}

// Take makes the place's directory if it is missing. It returns the place as it
// is now, and the names in it. Nothing of the caller's may be mounted there.
func (p Place) Take() (Place, []string, error) {
	path := string(p.Path)
	if holdsSandbox(path) {
		return p, nil, api.Errorf(api.ErrExists, "another sandbox or overlay is mounted at %s\nUnmount it, or choose another directory.", phrase.Quote(path))
	}
	// Overlayfs gives a directory of a container's image a new identity at its
	// first change, so make one that changes nothing. If that fails, so will others.
	_ = os.Lchown(path, -1, -1)
	id, err := Identify(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := os.MkdirAll(path, 0o755); err != nil {
			return p, nil, err
		}
		p.Made = true
		id, err = Identify(path)
	case p.DirID != "" && p.DirID != id:
		p.Made = false
	}
	if err != nil {
		return p, nil, err
	}
	p.DirID = id
	names, err := namesIn(path)
	return p, names, err
}

// TakeEmpty is [Place.Take] for a directory that must be empty.
func (p Place) TakeEmpty() (Place, error) {
	p, names, err := p.Take()
	if err == nil && len(names) > 0 {
		err = api.Errorf(api.ErrExists, "%s is not empty\nChoose an empty directory, or a new one.", phrase.Quote(string(p.Path)))
	}
	return p, err
}

// Check fails if the place's directory is missing, or is known to be another.
func (p Place) Check() error {
	id, err := Identify(string(p.Path))
	if err == nil && p.DirID != "" && id != p.DirID {
		return ErrReplaced
	}
	return err
}

// Names lists what the directory holds, unless a sandbox is mounted on it or
// it cannot be read.
func (p Place) Names() []string {
	if holdsSandbox(string(p.Path)) {
		return nil
	}
	names, _ := namesIn(string(p.Path))
	return names
}

// Vacate removes the directory if snapfs made it and it is still empty.
func (p Place) Vacate() {
	if p.Made && p.Check() == nil {
		_ = os.Remove(string(p.Path)) // What someone put there meanwhile is theirs.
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
	table, _ := mounttab.Own() // Without a table, nothing was mounted.
	return slices.ContainsFunc(table, func(m mounttab.Mount) bool {
		return m.Point == dir && (m.Type == mounttab.Snapfs || m.Type == "overlay" || m.Type == "fuse.fuse-overlayfs")
	})
}
