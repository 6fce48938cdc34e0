// Package remote moves histories between a store and plain object storage.
//
// A remote holds packs of objects, indexes that say what each pack holds, and
// one head for each sandbox. Nothing but a head is ever overwritten. The order
// of all writes and deletions follows from three invariants:
//
//  1. A head is written after indexes of all the objects that it needs, and an
//     index after its packs.
//  2. A pack or an index is deleted only after a newer one holds all it did.
//     Names are random, so a deleted one never comes back.
//  3. A reader lists indexes before packs, and lists again if one has gone.
//
// So any number of machines may push and pull at once without a lock, and may
// be killed at any point. Nothing that is read from a remote is trusted.
package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/remote/blob"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// workers is how many packs are in flight, and in memory, at once.
const workers = 4

// Remote is one push's or pull's connection. It is not safe for concurrent use.
// Its user holds a pin on the store until a ref names what was pulled.
type Remote struct {
	// Encryption is set before the first call.
	Encryption Encryption
	// nameKey hides the names of sandboxes. It is nil unless the remote is encrypted.
	nameKey []byte

	blobs blob.Store
	store *cas.Store
	// cache holds the indexes that have been read or written before.
	cache blob.Dir
	// packSize is the size at which a pack is full.
	packSize int64
}

// New returns the remote in blobs. cache is a local directory for it alone.
func New(blobs blob.Store, store *cas.Store, cache string) *Remote {
	return &Remote{blobs: blobs, store: store, cache: blob.Dir(cache), packSize: 8 << 20}
}

// Moved is what a transfer carried, counted as it is stored on the remote.
type Moved struct {
	Objects int
	Bytes   int64
}

// Trace visits every object that the history up to head needs, reading through
// trees those that lead to others.
type Trace func(trees *snapshot.Store, head *snapshot.Checkpoint, visit func(cas.Hash) error) error

// reader is a store whose reads go through a function.
type reader struct {
	*cas.Store
	read func(buf []byte, h cas.Hash) ([]byte, error)
}

func (r reader) AppendTo(buf []byte, h cas.Hash) ([]byte, error) { return r.read(buf, h) }

// CheckDir fails for a directory that is in use for something else, where a
// push would scatter its files among the user's.
func CheckDir(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// After the listing, which may hold what another first push has just written.
	if _, err := os.Lstat(filepath.Join(dir, formatKey)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && name != "lost+found" && name != wrappedKey && !strings.HasPrefix(name, probePrefix) {
			return api.Errorf(api.ErrExists, "it is neither empty nor a remote\nChoose an empty directory, or a new one.")
		}
	}
	return nil
}

// probe makes sure that conditional writes work. Some services ignore the
// condition, and there one push would silently overwrite another. Others refuse
// even a right one, and there no sandbox could be pushed twice.
func (r *Remote) probe(ctx context.Context) error {
	key, data := probePrefix+rand.Text(), []byte("probe\n")
	if err := r.blobs.Put(ctx, key, data); err != nil {
		return err
	}
	defer r.blobs.Delete(ctx, key) //nolint:errcheck // Pushing needs no right to delete.
	// This comes first, since it settles the form in which conditions are sent.
	if err := r.probeRightCondition(ctx, key); err != nil {
		return err
	}
	for _, wrong := range []blob.Version{"", blob.Version(strings.Repeat("0", 32))} {
		switch err := r.blobs.Swap(ctx, key, wrong, data); {
		case err == nil:
			return api.Errorf(api.ErrUnsupported, "the service ignores conditional writes, so pushes could overwrite each other\nUse one that honours If-Match and If-None-Match.")
		case !errors.Is(err, blob.ErrChanged):
			return err
		}
	}
	return nil
}

// probeRightCondition overwrites key on the condition that it is as it is.
func (r *Remote) probeRightCondition(ctx context.Context, key string) error {
	const next, limit = "second probe\n", 1 << 10
	_, version, err := r.blobs.Get(ctx, key, limit)
	if err != nil {
		return err
	}
	if err := r.blobs.Swap(ctx, key, version, []byte(next)); !errors.Is(err, blob.ErrChanged) {
		return err
	}
	// The write may have taken effect, and its answer been lost.
	if data, _, err := r.blobs.Get(ctx, key, limit); err != nil || string(data) == next {
		return err
	}
	return api.Errorf(api.ErrUnsupported, "the service refuses conditional writes whose condition holds, so no sandbox could be pushed twice\nUse one that honours If-Match.")
}
