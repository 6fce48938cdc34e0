// Package castest gives tests a store that is checked when they end.
package castest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
)

// Open returns a new store in a temporary directory. When the test ends, the
// store is checked and closed, unless the test has closed it.
func Open(tb testing.TB) *cas.Store {
	tb.Helper()
	return OpenAt(tb, tb.TempDir(), cas.Options{})
}

// OpenFormat1 is Open for a store of format 1.
func OpenFormat1(tb testing.TB) *cas.Store {
	tb.Helper()
	dir := tb.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "format"), []byte("snapfs store 1\n"), 0o600); err != nil {
		tb.Fatal(err)
	}
	return OpenAt(tb, dir, cas.Options{})
}

// OpenAt is Open with a chosen directory and options.
func OpenAt(tb testing.TB, dir string, opts cas.Options) *cas.Store {
	tb.Helper()
	s, err := cas.Open(dir, opts)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		err := s.Sync()
		if errors.Is(err, cas.ErrClosed) {
			return
		}
		Check(tb, s)
		if err := errors.Join(err, s.Close()); err != nil {
			tb.Errorf("close the store: %v", err)
		}
	})
	return s
}

// Check reads all of the store and fails the test on any problem.
func Check(tb testing.TB, s *cas.Store) {
	tb.Helper()
	problems, err := s.Check(context.Background(), true)
	if err != nil {
		tb.Errorf("check the store: %v", err)
	}
	for _, p := range problems {
		tb.Errorf("check the store: %v", p)
	}
}
