package engine

import (
	"context"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Before a tree is put in place, this much of what it brings is read, each
// object counting as at least readCost. Of the rest, only damage that is known
// can be seen; reading it all would make restoring a large tree as slow as
// copying it.
const (
	readAhead = 32 << 20
	readCost  = 16 << 10
)

// requireSound fails if going from one tree to another would need an object
// that is lost.
func (s *sandbox) requireSound(ctx context.Context, from, to snapshot.Entry) error {
	var buf []byte
	left := readAhead
	t := s.e.newTracer(ctx, func(h cas.Hash) (err error) {
		if left <= 0 {
			return s.e.has(h)
		}
		buf, err = s.e.store.AppendTo(buf[:0], h)
		left -= max(len(buf), readCost)
		return err
	})
	err := t.reach.Changes(from, to)
	if isDamage(err) {
		return api.Errorf(api.ErrDamaged, "the store has lost data that is needed: %w\nNothing was changed. \"snapfs fsck --repair\" takes it from the source if it is still there.", err)
	}
	return err
}
