package engine

import (
	"crypto/rand"
	"os"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func TestNextOwnerDoesNotTakeAnImportForGarbage(t *testing.T) {
	store, source, data := t.TempDir(), t.TempDir(), make([]byte, worthRescuing+1<<20)
	_, _ = rand.Read(data)
	disktest.Must(t, os.WriteFile(source+"/f", data, 0o644))
	e, err := Open(store, Options{})
	disktest.Must(t, err)
	_, err = e.importDir(t.Context(), source, nil)
	disktest.Must(t, err)
	disktest.Must(t, e.Close())

	e, err = Open(store, Options{})
	disktest.Must(t, err)
	if size, settled := e.store.Size(), e.upkeep.settled.Load(); collectionDue(size, settled, 0) {
		t.Errorf("only %d of %d bytes count as settled", settled, size)
	}
	disktest.Must(t, e.Close())
}
