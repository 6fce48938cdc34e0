package notes

import (
	"path/filepath"
	"slices"
	"sync"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

const currentFile = "current.json"

// Current knows the current sandbox of each project. It is safe for concurrent use.
type Current struct {
	path string
	mu   sync.Mutex // held from reading the file until its replacement is in place
}

// choice is one element of currentFile. It has the sandbox's id, so that a later
// sandbox of the same name is not taken for it.
type choice struct {
	Source  api.Text `json:"source"`
	Sandbox string   `json:"sandbox"`
}

// NewCurrent returns the choices of the store at dir. It reads nothing.
func NewCurrent(dir string) *Current {
	return &Current{path: filepath.Join(dir, notesDir, currentFile)}
}

// IDs lists the ids of the current sandboxes. Some of those may have been removed.
func (c *Current) IDs() (ids []string, err error) {
	choices, err := read[[]choice](c.path)
	for _, chosen := range choices {
		ids = append(ids, chosen.Sandbox)
	}
	return ids, err
}

// Set makes the sandbox with that id the current one of a source. With "" it has none.
func (c *Current) Set(source, id string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	choices, err := read[[]choice](c.path)
	if err != nil {
		return err
	}
	choices = slices.DeleteFunc(choices, func(chosen choice) bool { return string(chosen.Source) == source })
	if id != "" {
		choices = append(choices, choice{api.Text(source), id})
	}
	return write(c.path, choices)
}
