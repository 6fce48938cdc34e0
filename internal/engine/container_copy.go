package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// indexBox takes the state of b's container, and brings what has changed in its
// copy of the workspace into the sandbox.
func (s *sandbox) indexBox(ctx context.Context, b *box) (snapshot.Layer, error) {
	layer, err := b.c.Index(ctx)
	if err != nil {
		return layer, err
	}
	copied, err := b.c.Copy()
	if err != nil || !b.Copied.Exists() {
		return layer, err
	}
	if !copied.IsDir() {
		// Its absence says nothing of the files.
		b.Copied = snapshot.Entry{}
		return layer, s.putBox(b)
	}
	if copied.Content == b.Copied.Content {
		return layer, nil
	}
	errNothingNew := errors.New("nothing new")
	err = s.space.replace(ctx, func(present snapshot.Entry) (t transition, err error) {
		back := container.CopyBack{Trees: s.trees, NewIno: s.newIno}
		if t.tree, err = back.Merge(b.Copied, copied, present); err != nil {
			return t, err
		}
		if t.before = s.head(); t.tree == present {
			return t, errNothingNew
		}
		if len(back.Overwritten) > 0 {
			if t.before, err = s.holding(ctx, s.head(), present, "results from a container"); err != nil {
				return t, err
			}
			notify.Notef(ctx, "these changed both in %s and in the sandbox, whose side is kept in checkpoint %d:%s",
				b.key, t.before.Number, bullets(quoteAll(back.Overwritten)))
		}
		t.after = t.before
		return t, nil
	})
	if err != nil && !errors.Is(err, errNothingNew) {
		return layer, err
	}
	b.Copied = copied
	return layer, s.putBox(b)
}

// fetchResults brings in what has changed in copies of the workspace outside any
// step, as by a server.
func (s *sandbox) fetchResults(ctx context.Context) error {
	_, err := s.containersNow(ctx, survey{copies: true})
	return err
}

// fetchResultsToRead is fetchResults for a caller that does not hold sandbox.op.
func (s *sandbox) fetchResultsToRead(ctx context.Context) error {
	boxes, err := s.usableBoxes()
	if err != nil || !slices.ContainsFunc(boxes, func(b box) bool { return b.Settings.Copy != "" }) {
		return err
	}
	if err := s.begin(ctx); err != nil {
		return err
	}
	defer s.unlock()
	return s.fetchResults(ctx)
}

// exchange makes the sandbox and b's copy of it equal, if it has one.
func (s *sandbox) exchange(ctx context.Context, b *box) error {
	if b.Settings.Copy == "" {
		return nil
	}
	if _, err := s.indexBox(ctx, b); err != nil {
		return err
	}
	present, err := s.present(ctx)
	if err != nil {
		return err
	}
	err = b.c.CopyIn(ctx, present, b.User, func() error {
		// A copy that is cut short must not pass for the container's work.
		b.Copied = snapshot.Entry{}
		return s.putBox(b)
	})
	if err != nil || b.Copied.Exists() {
		return err
	}
	b.Copied = present
	return s.putBox(b)
}
