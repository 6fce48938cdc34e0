package remote

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/remote/blob"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Push is a sandbox to be sent.
type Push struct {
	Name  string
	Head  Head
	Trace Trace
	// Secrets is told, before anything is sent in the clear, of files that look like secrets.
	Secrets func(paths []string)
}

// Push sends what the remote lacks, and then moves the sandbox's head there. It
// fails with api.ErrConflict if that would drop a checkpoint. It reports whether
// the head was moved.
func (r *Remote) Push(ctx context.Context, p Push) (moved Moved, advanced bool, err error) {
	if err := r.create(ctx); err != nil {
		return moved, false, err
	}
	structure := map[cas.Hash]bool{}
	trees := snapshot.NewStore(reader{r.store, func(buf []byte, h cas.Hash) ([]byte, error) {
		structure[h] = true
		return r.store.AppendTo(buf, h)
	}})
	head, err := trees.Checkpoint(p.Head.ID)
	if err != nil {
		return moved, false, err
	}
	old, version, err := r.predecessor(ctx, trees, p.Name, head)
	if err != nil {
		return moved, false, err
	}
	// What no pull would take is better refused now.
	if err := validate(ctx, trees, head, old.ID); err != nil {
		return moved, false, err
	}
	c, err := r.loadCatalog(ctx)
	if err != nil {
		return moved, false, err
	}
	there, lacking := c.locate(nil), map[cas.Hash]bool{}
	var order []cas.Hash
	err = p.Trace(trees, head, func(h cas.Hash) error {
		if _, ok := there[h]; !ok && !lacking[h] {
			lacking[h], order = true, append(order, h)
		}
		return nil
	})
	if err != nil {
		return moved, false, err
	}
	if !r.IsEncrypted() {
		paths, err := secrets(trees, head, old.ID, func(h cas.Hash) bool { return version == "" || lacking[h] })
		if err != nil {
			return moved, false, err
		}
		if len(paths) > 0 {
			p.Secrets(paths)
		}
	}
	if moved, err = r.send(ctx, c, structureFirst(order, structure)); err != nil {
		return moved, false, err
	}
	if advanced, err = r.advance(ctx, trees, p, old, version); err != nil {
		return moved, false, err
	}
	if err := r.tidy(ctx, c); err != nil && ctx.Err() == nil {
		notify.Notef(ctx, "warning: the push is done, but the remote's small files could not be merged: %v", err)
	}
	return moved, advanced, nil
}

// structureFirst keeps structure together, so that a pull finds its way in few requests.
func structureFirst(hashes []cas.Hash, structure map[cas.Hash]bool) (objects []object) {
	for _, kind := range []bool{true, false} {
		for _, h := range hashes {
			if structure[h] == kind {
				objects = append(objects, object{hash: h, structure: kind})
			}
		}
	}
	return objects
}

// In reports whether h names a checkpoint of the history that ends with c.
func (h Head) In(trees *snapshot.Store, c *snapshot.Checkpoint) (bool, error) {
	if h.Number > c.Number {
		return false, nil
	}
	at, err := trees.Ancestor(c, h.Number)
	return err == nil && at.ID == h.ID, err
}

// predecessor returns the remote's head, which must be in head's history.
func (r *Remote) predecessor(ctx context.Context, trees *snapshot.Store, name string, head *snapshot.Checkpoint) (Head, blob.Version, error) {
	old, version, err := r.readHead(ctx, name)
	if err != nil || version == "" {
		return old, version, err
	}
	if in, err := old.In(trees, head); in || err != nil {
		return old, version, err
	}
	return old, version, api.Errorf(api.ErrConflict, "the remote's %s has checkpoints that this one lacks\n"+
		"Nothing was changed. \"snapfs pull URL %[1]s\" brings them in; if both have moved on, \"snapfs fork NAME\" and push that.", name)
}

// advance replaces the head old, or whatever has replaced it meanwhile if that
// too is a predecessor.
func (r *Remote) advance(ctx context.Context, trees *snapshot.Store, p Push, old Head, version blob.Version) (bool, error) {
	head, err := trees.Checkpoint(p.Head.ID)
	if err != nil || old.ID == head.ID {
		return false, err
	}
	for range relists {
		next := p.Head
		next.LastIno = max(next.LastIno, old.LastIno)
		next.Users = slices.Compact(slices.Sorted(slices.Values(slices.Concat(next.Users, old.Users))))
		if version != "" && next.GivenUp <= old.Number+1 {
			next.GivenUp = min(next.GivenUp, old.GivenUp) // the remote keeps what it has
		}
		if err := r.writeHead(ctx, p.Name, version, next); !errors.Is(err, blob.ErrChanged) {
			return err == nil, err
		}
		// This may find our own write, if its answer was lost.
		if old, version, err = r.predecessor(ctx, trees, p.Name, head); err != nil || old.ID == head.ID {
			return err == nil, err
		}
	}
	return false, api.Errorf(api.ErrConflict, "%s keeps changing on the remote\nNothing was changed. Try again.", p.Name)
}

// send uploads objects in packs, and adds their indexes to c. One goroutine
// fills the packs, so that neighbours in a tree stay neighbours.
func (r *Remote) send(ctx context.Context, c *catalog, objects []object) (moved Moved, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var total int64
	for _, o := range objects {
		total += r.store.SizeOf(o.hash)
	}
	var (
		mu      sync.Mutex // guards c and moved
		uploads sync.WaitGroup
		slots   = make(chan struct{}, workers)
	)
	upload := func(b builder) {
		defer func() { <-slots }()
		x, err := r.upload(ctx, b)
		if err != nil {
			fail(err)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		c.indexes = append(c.indexes, x)
		moved = Moved{moved.Objects + len(b.objects), moved.Bytes + int64(len(b.data))}
		notify.Advance(ctx, notify.Progress{Action: "pushing", Bytes: moved.Bytes, TotalBytes: total})
	}
	var b builder
	var p packer
	var plain []byte
	for i := 0; i < len(objects) && ctx.Err() == nil; i++ {
		o := objects[i]
		if plain, err = r.store.AppendTo(plain[:0], o.hash); err != nil {
			fail(err)
			break
		}
		o.plain = uint32(len(plain))
		if b.add(o, p.pack(plain)); int64(len(b.data)) >= r.packSize || i == len(objects)-1 {
			full := b
			b = builder{}
			slots <- struct{}{}
			uploads.Go(func() { upload(full) })
		}
	}
	uploads.Wait()
	return moved, context.Cause(ctx)
}
