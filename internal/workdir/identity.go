package workdir

import (
	"os"
	"path/filepath"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// ID tells a directory from every other, even from one that later takes its
// path. A rename or a reboot keeps it, and a copy gets another. It is empty
// where the filesystem cannot tell, and then proves nothing.
type ID string

// Home says which store a record was written in.
type Home struct {
	Path api.Text `json:"path"`
	ID   ID       `json:"id,omitempty"`
}

// HomeAt describes the store in dir.
func HomeAt(dir string) Home {
	id, _ := Identify(dir) // Without an identity, a store is known by its path.
	return Home{Path: api.Text(dir), ID: id}
}

// IsCopyOf reports whether h is a copy of the store first, rather than that
// very store, perhaps under a new name.
func (h Home) IsCopyOf(first Home) bool {
	known := h.ID != "" && first.ID != ""
	if known && h.ID != first.ID {
		return true
	}
	// A snapshot of a whole filesystem keeps even identities. It is told from a
	// rename by the first store, which is still in its place.
	if known && HomeAt(string(first.Path)).ID != first.ID {
		return false
	}
	theirs, err := os.Stat(filepath.Join(string(first.Path), "format"))
	if err != nil {
		return false
	}
	ours, err := os.Stat(filepath.Join(string(h.Path), "format"))
	return err == nil && !os.SameFile(ours, theirs)
}
