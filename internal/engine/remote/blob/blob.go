// Package blob keeps named byte strings in a directory or an S3 bucket, behind
// one interface. It knows nothing of what they hold.
package blob

import (
	"context"
	"errors"
	"time"
)

// The kinds of error, for errors.Is.
var (
	// ErrAbsent means that there is no such key.
	ErrAbsent = errors.New("not on the remote")
	// ErrChanged means that a conditional write found another version.
	ErrChanged = errors.New("changed by someone else")
	// ErrSize means that a blob is longer than allowed, or ends before a range does.
	ErrSize = errors.New("of the wrong size")
	// ErrDamaged means that an encrypted blob is not as it was written.
	ErrDamaged = errors.New("damaged")
)

// Version tells one content of a key from another. The zero value stands for
// no content at all.
type Version string

// Info describes one blob of a listing.
type Info struct {
	// Name is the key without its folder.
	Name     string
	Size     int64
	Modified time.Time
}

// Store holds blobs under keys of the form NAME or FOLDER/NAME. A write is all
// or nothing, is durable when it returns, and is seen by every read and listing
// that starts later. Methods are safe for concurrent use, and retry what is
// worth retrying.
type Store interface {
	// Get returns a blob of at most limit bytes.
	Get(ctx context.Context, key string, limit int64) ([]byte, Version, error)
	// GetRange returns exactly length bytes of a blob.
	GetRange(ctx context.Context, key string, offset, length int64) ([]byte, error)
	// Put writes a blob under a key that nobody else writes.
	Put(ctx context.Context, key string, data []byte) error
	// Swap writes a blob only if the key is at the version old. ErrChanged may
	// also follow a write that took effect, if its answer was lost.
	Swap(ctx context.Context, key string, old Version, data []byte) error
	// List describes the blobs of a folder, in no order. A missing folder is empty.
	List(ctx context.Context, folder string) ([]Info, error)
	// Delete removes those of the keys that exist.
	Delete(ctx context.Context, keys ...string) error
	// Close frees connections.
	Close()
}
