package remote

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"golang.org/x/text/encoding/unicode"

	"github.com/snapfs-go/snapfs/internal/engine/remote/blob"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
)

func newIdentity(t *testing.T) *age.X25519Identity {
	identity, err := age.GenerateX25519Identity()
	disktest.Must(t, err)
	return identity
}

// reconnect starts a new transfer, with the key of an identity file.
func (m *machine) reconnect(keyFile string) *machine {
	key, err := ParseKey(keyFile, "")
	disktest.Must(m.t, err)
	m.Remote = New(blob.Dir(m.dir), m.store, m.t.TempDir())
	m.Encryption = Encryption{Key: key, Create: key != nil, Known: filepath.Join(m.t.TempDir(), "known")}
	return m
}

func TestAFirstEncryptedPushMayFailAtEveryRequest(t *testing.T) {
	key := newIdentity(t).String()
	for failing, done := 1, false; !done; failing++ {
		m := newMachine(t, t.TempDir()).reconnect(key)
		m.add(treetest.Files{"a": "secret"})
		left := make(chan struct{}, failing-1)
		m.watch(func(string) error {
			select {
			case left <- struct{}{}:
				return nil
			default:
				return errors.New("the network is down")
			}
		})
		done = m.push(t.Context(), "s") == nil
		if _, err := os.Stat(filepath.Join(m.dir, wrappedKey)); err == nil && m.reconnect("").push(t.Context(), "s") == nil {
			t.Fatalf("after %d requests, a plain push went into an encrypted remote", failing)
		}
		disktest.Must(t, CheckDir(m.dir))
		disktest.Must(t, m.reconnect(key).push(t.Context(), "s"))
		disktest.Must(t, newMachine(t, m.dir).reconnect(key).pull("s"))
	}
}

func TestAnEncryptedRemoteMergesItsSmallFiles(t *testing.T) {
	key := newIdentity(t).String()
	m := newMachine(t, t.TempDir())
	for i := range 2 * crowdOfPacks {
		m.add(treetest.Files{fmt.Sprint(i): noise(i, 20_000)})
		disktest.Must(t, m.reconnect(key).push(t.Context(), "s"))
	}
	if packs, indexes := len(m.files(packFolder)), len(m.files(indexFolder)); packs > crowdOfPacks || indexes > crowdOfIndexes {
		t.Errorf("%d packs and %d indexes are left", packs, indexes)
	}
	disktest.Must(t, newMachine(t, m.dir).reconnect(key).pull("s"))
}

func TestAKeyFileReadsAsPeopleSaveIt(t *testing.T) {
	identity, master := newIdentity(t), bytes.Repeat([]byte{1}, masterSize)
	clean := "# created: today\n" + identity.String() + "\n"
	key, err := ParseKey(clean, "a passphrase that the file overrules")
	disktest.Must(t, err)
	wrapped, err := key.wrap(master)
	disktest.Must(t, err)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	disktest.Must(t, err)
	for _, file := range []string{
		strings.ReplaceAll(clean, "\n", " \r\n\r\n"), "\ufeff" + clean, wide, "  " + identity.String(), newIdentity(t).String() + "\n" + clean,
	} {
		key, err := ParseKey(file, "")
		disktest.Must(t, err)
		if got, err := key.unwrap(wrapped); err != nil || !bytes.Equal(got, master) {
			t.Errorf("%q: %v", file, err)
		}
	}
	for _, file := range []string{"\n", identity.Recipient().String(), identity.String()[:60], "hunter2"} {
		if _, err := ParseKey(file, ""); err == nil || len(file) > 1 && strings.Contains(err.Error(), file) {
			t.Errorf("%q: %v", file, err)
		}
	}
}

func TestThePublicKeyCannotPlantAMasterKey(t *testing.T) {
	identity := newIdentity(t)
	planted, err := (&Key{recipient: identity.Recipient(), identities: []age.Identity{newIdentity(t)}}).wrap(make([]byte, masterSize))
	disktest.Must(t, err)
	key, err := ParseKey(identity.String(), "")
	disktest.Must(t, err)
	if _, err := key.unwrap(planted); err == nil {
		t.Error("the planted key was taken")
	}
}
