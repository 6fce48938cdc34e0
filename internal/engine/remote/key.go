package remote

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"filippo.io/age"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

const (
	// masterSize is the size of the one random key from which a remote's others come.
	masterSize = 32
	// maxWorkFactor bounds what a remote can make scrypt cost: 1 GiB. age writes 18.
	maxWorkFactor = 20
)

// Key is what a user gives to make or open an encrypted remote. It wraps the remote's
// master key in an age file.
type Key struct {
	// recipient is that of the first of identities.
	recipient  age.Recipient
	identities []age.Identity
	// wrapped and master are from the last wrap, so that a new remote costs one scrypt.
	wrapped, master []byte
}

// ParseKey reads the text of an age identity file, or without one takes a passphrase.
// With neither it returns nil.
func ParseKey(identities, passphrase string) (*Key, error) {
	if identities != "" {
		return parseIdentities(identities)
	}
	if passphrase == "" {
		return nil, nil
	}
	recipient, err := age.NewScryptRecipient(passphrase)
	if err != nil {
		return nil, err
	}
	identity, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return nil, err
	}
	identity.SetMaxWorkFactor(maxWorkFactor)
	return &Key{recipient: recipient, identities: []age.Identity{identity}}, nil
}

func parseIdentities(file string) (*Key, error) {
	// The library's errors may quote the file, which is a secret.
	errMalformed := api.Errorf(api.ErrInvalid, "the key file holds no age identity, or something else beside one\n"+
		"It needs a line that starts with AGE-SECRET-KEY-, as \"age-keygen -o FILE\" writes.")
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, errMalformed
	}
	var trimmed strings.Builder
	for line := range strings.Lines(text) {
		trimmed.WriteString(strings.TrimSpace(line) + "\n")
	}
	identities, err := age.ParseIdentities(strings.NewReader(trimmed.String()))
	if err != nil {
		return nil, errMalformed
	}
	switch first := identities[0].(type) {
	case *age.X25519Identity:
		return &Key{recipient: first.Recipient(), identities: identities}, nil
	case *age.HybridIdentity:
		return &Key{recipient: first.Recipient(), identities: identities}, nil
	}
	return nil, errMalformed
}

// proof shows that whoever wrapped master had the identity itself. Anyone who knows its
// public half could otherwise plant a master key of their own, and read what is pushed
// next. A passphrase has no public half, and no text here.
func proof(identity age.Identity, master []byte) []byte {
	var secret string
	if text, ok := identity.(fmt.Stringer); ok {
		secret = text.String()
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(master)
	return mac.Sum(nil)
}

// wrap returns the age file that holds master and its proof.
func (k *Key) wrap(master []byte) ([]byte, error) {
	defer debug.FreeOSMemory() // A daemon must not keep scrypt's 256 MiB.
	var file bytes.Buffer
	w, err := age.Encrypt(&file, k.recipient)
	if err != nil {
		return nil, err
	}
	if _, err := w.Write(append(bytes.Clone(master), proof(k.identities[0], master)...)); err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	k.wrapped, k.master = file.Bytes(), master
	return k.wrapped, nil
}

// unwrap reverses wrap.
func (k *Key) unwrap(file []byte) (master []byte, err error) {
	if k.master != nil && bytes.Equal(file, k.wrapped) {
		return k.master, nil
	}
	defer debug.FreeOSMemory()
	for _, identity := range k.identities {
		r, err := age.Decrypt(bytes.NewReader(file), identity)
		if err != nil {
			continue
		}
		data, err := io.ReadAll(r)
		if err == nil && len(data) > masterSize && hmac.Equal(data[masterSize:], proof(identity, data[:masterSize])) {
			return data[:masterSize], nil
		}
	}
	return nil, api.Errorf(api.ErrFailed, "the key does not open this remote: it is the wrong one, or the remote's %s is damaged\n"+
		"Nothing was changed. Give the passphrase or the key file with which the remote was made.", wrappedKey)
}
