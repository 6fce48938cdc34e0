package remote

import (
	"context"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/internal/engine/remote/blob"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// A remote is plain or encrypted for good, as its marker says. An encrypted one is a
// plain one behind [blob.Encrypted], with its sandboxes' names hidden, and with its
// master key beside the marker. That key is written first.
const (
	formatKey       = "snapfs-remote"
	formatPrefix    = "snapfs remote format "
	plainFormat     = 1
	encryptedFormat = 2

	wrappedKey    = "snapfs-key"
	maxWrappedKey = 64 << 10
	probePrefix   = "snapfs-probe-"
)

// Encryption says how a remote is to be opened.
type Encryption struct {
	// Key is nil for a plain remote. With one, no plain remote is read or written:
	// whoever can write to an encrypted one could make it look plain.
	Key *Key
	// Create allows a push to make an encrypted remote.
	Create bool
	// Known is a local file that exists once the remote has been seen to be encrypted.
	Known string
}

const howToGiveKey = "Give its key with --key-file FILE, or its passphrase in " + environ.Passphrase + "."

// open checks the remote's format against the key, and unlocks an encrypted one. It
// returns blob.ErrAbsent if nothing was ever pushed.
func (r *Remote) open(ctx context.Context) error {
	if r.IsEncrypted() {
		return nil
	}
	version, err := r.readFormat(ctx)
	if err != nil {
		return err
	}
	switch key := r.Encryption.Key; {
	case version == plainFormat && key != nil:
		return api.Errorf(api.ErrFailed, "a key is given, but the remote is not encrypted, or someone has replaced it\n"+
			"Nothing was changed. To use it in the clear, leave out --key-file and unset %s. To encrypt, push to a new URL with --encrypt.", environ.Passphrase)
	case version == plainFormat:
		return r.refuseKnownAsEncrypted()
	case key == nil:
		return api.Errorf(api.ErrFailed, "the remote is encrypted\n%s", howToGiveKey)
	}
	master, err := r.readMaster(ctx)
	if errors.Is(err, blob.ErrAbsent) {
		return api.Errorf(api.ErrFailed, "the remote is encrypted, but its %s is missing\nPut that file back, or push again to a new URL.", wrappedKey)
	} else if err != nil {
		return err
	}
	return r.unlock(ctx, master)
}

// IsEncrypted reports whether the remote has been opened, and is encrypted.
func (r *Remote) IsEncrypted() bool { return r.nameKey != nil }

func (r *Remote) readFormat(ctx context.Context) (int, error) {
	data, _, err := r.blobs.Get(ctx, formatKey, 1<<10)
	if err != nil {
		return 0, err
	}
	text, ok := strings.CutPrefix(strings.TrimSpace(string(data)), formatPrefix)
	version, err := strconv.Atoi(text)
	if !ok || err != nil {
		return 0, api.Errorf(api.ErrFailed, "it is not a snapfs remote: its %s is malformed", formatKey)
	}
	if version != plainFormat && version != encryptedFormat {
		return 0, api.Errorf(api.ErrUnsupported, "the remote has format %d, and this snapfs knows only formats 1 and 2\nUse a newer snapfs.", version)
	}
	return version, nil
}

func (r *Remote) readMaster(ctx context.Context) ([]byte, error) {
	file, _, err := r.blobs.Get(ctx, wrappedKey, maxWrappedKey)
	if err != nil {
		return nil, err
	}
	return r.Encryption.Key.unwrap(file)
}

// unlock makes all later reads and writes encrypted ones.
func (r *Remote) unlock(ctx context.Context, master []byte) error {
	keys, err := hkdf.Expand(sha256.New, master, "snapfs remote keys", 2*masterSize)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(r.Encryption.Known); err != nil {
		dir, name := filepath.Split(r.Encryption.Known)
		if err := blob.Dir(filepath.Clean(dir)).Put(ctx, name, nil); err != nil {
			return err
		}
	}
	blobs, err := blob.Encrypted(r.blobs, keys[:masterSize])
	if err != nil {
		return err
	}
	r.blobs, r.nameKey = blobs, keys[masterSize:]
	return nil
}

// refuseKnownAsEncrypted guards a user who forgets the key of a remote that someone has
// emptied, or made to look plain.
func (r *Remote) refuseKnownAsEncrypted() error {
	_, err := os.Lstat(r.Encryption.Known)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return api.Errorf(api.ErrFailed, "the remote was encrypted when this store last used it, and now is not\n"+
		"Nothing was changed. If you mean to use it in the clear from now on, delete %s.", phrase.Quote(r.Encryption.Known))
}

// create opens the remote, and makes it if there is none.
func (r *Remote) create(ctx context.Context) error {
	if r.Encryption.Create && r.Encryption.Key == nil {
		return api.Errorf(api.ErrInvalid, "--encrypt needs a key\n%s", howToGiveKey)
	}
	if err := r.open(ctx); !errors.Is(err, blob.ErrAbsent) {
		return err
	}
	version, prepare := plainFormat, r.preparePlain
	if r.Encryption.Key != nil {
		version, prepare = encryptedFormat, r.prepareEncrypted
	}
	if err := prepare(ctx); err != nil {
		return err
	}
	// If another first push has won, it is that one's remote that is opened.
	err := r.blobs.Swap(ctx, formatKey, "", fmt.Appendf(nil, "%s%d\n", formatPrefix, version))
	if err == nil && version == plainFormat || err != nil && !errors.Is(err, blob.ErrChanged) {
		return err
	}
	return r.open(ctx)
}

func (r *Remote) preparePlain(ctx context.Context) error {
	if err := r.refuseKnownAsEncrypted(); err != nil {
		return err
	}
	switch _, _, err := r.blobs.Get(ctx, wrappedKey, maxWrappedKey); {
	case err == nil:
		return api.Errorf(api.ErrFailed, "the remote is encrypted, but its %s is missing\nPush with --encrypt and its key to put that back.", formatKey)
	case !errors.Is(err, blob.ErrAbsent):
		return err
	}
	return r.probe(ctx)
}

// prepareEncrypted writes a new master key, unless an earlier try has left one.
func (r *Remote) prepareEncrypted(ctx context.Context) error {
	if !r.Encryption.Create {
		return api.Errorf(api.ErrInvalid, "a key is given, but there is no remote yet\n"+
			"Add --encrypt to make an encrypted one. For a plain one, leave out --key-file and unset %s.", environ.Passphrase)
	}
	if _, err := r.readMaster(ctx); !errors.Is(err, blob.ErrAbsent) {
		return err
	}
	if err := r.probe(ctx); err != nil {
		return err
	}
	master := make([]byte, masterSize)
	_, _ = rand.Read(master) // It never fails.
	file, err := r.Encryption.Key.wrap(master)
	if err != nil {
		return err
	}
	if err := r.blobs.Swap(ctx, wrappedKey, "", file); !errors.Is(err, blob.ErrChanged) {
		return err
	}
	return nil
}
