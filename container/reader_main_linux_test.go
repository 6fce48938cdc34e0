package container

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/snapshot"
)

// converse has an owner ask for a scan, which the reader's side does as it is told.
func converse(t *testing.T, store snapshot.Objects, scan func(l *link, request []byte) (frameKind, []byte)) error {
	toReader, fromOwner := io.Pipe()
	toOwner, fromReader := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer fromReader.Close()
		l := newLink(toReader, fromReader)
		if _, request, err := l.receive(); err == nil {
			_ = l.sendNow(scan(l, request)) // The owner may have hung up.
		}
	}()
	r := &reader{link: newLink(toOwner, fromOwner), hangUp: func() {}}
	err := r.scan(t.Context(), store, &directoryScan{Dirs: overlay{Upper: "/nowhere", Lower: []string{"/below"}}})
	toOwner.Close()
	fromOwner.Close()
	<-done
	return err
}

func TestReaderUsesItsOwnersStore(t *testing.T) {
	store := castest.Open(t)
	err := converse(t, store, func(l *link, request []byte) (frameKind, []byte) {
		objects := &ownersObjects{link: l}
		for text, put := range map[string]func([]byte) (cas.Hash, error){"packed": objects.Put, "raw": objects.PutRaw} {
			h, err := put([]byte(text))
			for range 2 {
				if got, getErr := objects.AppendTo([]byte("> "), h); string(got) != "> "+text || err != nil || getErr != nil {
					t.Errorf("%s came back as %q: %v, %v", text, got, err, getErr)
				}
			}
		}
		if _, err := objects.AppendTo(nil, cas.Sum([]byte("lost"))); !errors.Is(err, cas.ErrDamaged) {
			t.Errorf("an object that the owner lacks: %v", err)
		}
		return frameDone, []byte("{}")
	})
	if kept, getErr := store.Get(cas.Sum([]byte("raw"))); string(kept) != "raw" || err != nil || getErr != nil {
		t.Errorf("the owner has %q: %v, %v", kept, err, getErr)
	}
}

func TestOwnerTrustsNothingFromABrokenReader(t *testing.T) {
	store := castest.Open(t)
	trees := snapshot.NewStore(store)
	for want, scan := range map[string]func(*link, []byte) (frameKind, []byte){
		readerRoot + "/nowhere": func(_ *link, request []byte) (frameKind, []byte) { return answerScan(trees, trustedMarks, request) },
		"unexpected end of JSON": func(_ *link, request []byte) (frameKind, []byte) {
			return answerScan(trees, trustedMarks, request[:len(request)/2])
		},
		"damaged on its way": func(*link, []byte) (frameKind, []byte) {
			h := cas.Sum([]byte("sent"))
			return framePut, append(h[:], "came"...)
		},
		"unexpected output": func(l *link, _ []byte) (frameKind, []byte) {
			_, _ = l.out.WriteString("exec format error\n") // It only fills the buffer.
			return frameDone, nil
		},
		errReaderEnded.Error(): func(*link, []byte) (frameKind, []byte) {
			h := cas.Sum(nil)
			return framePut, h[:]
		},
	} {
		if err := converse(t, store, scan); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
