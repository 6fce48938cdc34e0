// Package notes keeps what people say of a sandbox after the fact: comments for its
// agent, later tags, and the marks of a review. It also keeps which sandbox is the
// current one of each project.
//
// All of it lies in small JSON files beside the store's log, and names no object that
// the collector must know of. So a push never carries it, and the first release, which
// drops unknown keys from a record and refuses unknown refs, leaves it alone.
package notes

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/vfs"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// notesDir, in the store, has a directory for each sandbox with notes, named by its id.
const notesDir = "notes"

// Book holds the notes of one sandbox. It is safe for concurrent use.
type Book struct {
	rec *record.Handle
	// mu is held from reading a file until its replacement is in place.
	mu sync.Mutex
}

// New returns the notes of a sandbox. It reads nothing.
func New(rec *record.Handle) *Book { return &Book{rec: rec} }

func (b *Book) path(name string) string { return filepath.Join(b.rec.Dir, notesDir, b.rec.ID(), name) }

// save replaces one of the sandbox's files. The caller holds mu.
func (b *Book) save(name string, value any) error {
	if b.rec.Gone() {
		return api.Errorf(api.ErrNotFound, "the sandbox %s has been removed", b.rec.Name)
	}
	return write(b.path(name), value)
}

// Delete deletes all notes of a sandbox whose record has been deleted.
func (b *Book) Delete() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return os.RemoveAll(b.path(""))
}

// Sweep deletes the notes of the sandboxes whose ids gone accepts. A crash can leave
// those behind, and so does a removal by the first release.
func Sweep(store string, gone func(id string) bool) error {
	entries, err := os.ReadDir(filepath.Join(store, notesDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if id := entry.Name(); strings.Contains(id, record.IDMark) && gone(id) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(store, notesDir, id)))
		}
	}
	return err
}

// read decodes a file. One that does not exist gives the zero value.
func read[T any](path string) (value T, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	}
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return *new(T), api.Errorf(api.ErrDamaged, "%s is damaged: %w\nMend that file, or delete it to start afresh.", phrase.Quote(path), err)
	}
	return value, nil
}

// write durably replaces a file, all at once. Only one writer may use a path at a time.
func write(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	temp, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return vfs.Publish(temp, append(data, '\n'), path)
}

// makeDir durably makes a directory and those above it.
func makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return vfs.OS{}.SyncDir(parent)
}
