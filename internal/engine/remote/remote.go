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
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/remote/blob"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

const (
	formatKey     = "snapfs-remote"
	formatPrefix  = "snapfs remote format "
	formatVersion = 1
	probePrefix   = "snapfs-probe-"

	// workers is how many packs are in flight, and in memory, at once.
	workers = 4
)

// Remote is one push's or pull's connection. It is not safe for concurrent use.
// Its user holds a pin on the store until a ref names what was pulled.
type Remote struct {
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

// checkFormat returns blob.ErrAbsent if nothing was ever pushed.
func (r *Remote) checkFormat(ctx context.Context) error {
	data, _, err := r.blobs.Get(ctx, formatKey, 1<<10)
	if err != nil {
		return err
	}
	text, ok := strings.CutPrefix(strings.TrimSpace(string(data)), formatPrefix)
	version, err := strconv.Atoi(text)
	if !ok || err != nil {
		return api.Errorf(api.ErrFailed, "it is not a snapfs remote: its %s is malformed", formatKey)
	}
	if version != formatVersion {
		return api.Errorf(api.ErrUnsupported, "the remote has format %d, and this snapfs knows only format %d\nUse a newer snapfs.", version, formatVersion)
	}
	return nil
}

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
		if name := entry.Name(); name[0] != '.' && name != "lost+found" && !strings.HasPrefix(name, probePrefix) {
			return api.Errorf(api.ErrExists, "it is neither empty nor a remote\nChoose an empty directory, or a new one.")
		}
	}
	return nil
}

// create makes the remote, unless it exists.
func (r *Remote) create(ctx context.Context) error {
	if err := r.checkFormat(ctx); !errors.Is(err, blob.ErrAbsent) {
		return err
	}
	if err := r.probe(ctx); err != nil {
		return err
	}
	err := r.blobs.Swap(ctx, formatKey, "", fmt.Appendf(nil, "%s%d\n", formatPrefix, formatVersion))
	if errors.Is(err, blob.ErrChanged) {
		return r.checkFormat(ctx)
	}
	return err
}

// probe makes sure that conditional writes work. Some services ignore the
// condition, and there one push would silently overwrite another.
func (r *Remote) probe(ctx context.Context) error {
	key, data := probePrefix+rand.Text(), []byte("probe\n")
	if err := r.blobs.Put(ctx, key, data); err != nil {
		return err
	}
	defer r.blobs.Delete(ctx, key) //nolint:errcheck // Pushing needs no right to delete.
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
