package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/fanout"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// widestGap is how many needless bytes are cheaper to read than a new request.
const widestGap = 1 << 20

var errMissing = errors.New("the remote lacks data that the sandbox needs")

// Pull stores all that head needs and the store lacks. It validates the
// checkpoints after known, a head that the store has, before trace sees them.
// What it stores stays if it fails, so the next pull goes on from there.
func (r *Remote) Pull(ctx context.Context, head Head, known cas.Hash, trace Trace) (Moved, error) {
	c, err := r.loadCatalog(ctx)
	if err != nil {
		return Moved{}, err
	}
	p := &puller{Remote: r, ctx: ctx}
	avoid := map[id]bool{}
	var damaged []string
	for relisted := 0; ; {
		p.where = c.locate(avoid)
		err := p.pull(head, known, trace)
		bad, isBad := errors.AsType[*packError](err)
		if isBad {
			avoid[bad.pack] = true
			if !bad.gone {
				damaged = append(damaged, packKey(bad.pack)+" is damaged")
				continue
			}
		} else if errors.Is(err, errInvalid) || errors.Is(err, cas.ErrDamaged) {
			// Not wrapped: it is not this store that is damaged.
			return p.moved, api.Errorf(api.ErrFailed, "the remote holds something that snapfs would not have pushed: %s\nNothing was changed.", err.Error())
		} else if !errors.Is(err, errMissing) {
			return p.moved, err
		}
		// Perhaps a push has merged packs since they were listed.
		last := c.indexes
		if c, err = r.loadCatalog(ctx); err != nil {
			return p.moved, err
		}
		same := slices.EqualFunc(last, c.indexes, func(a, b *index) bool { return a.id == b.id })
		if relisted++; !isBad && same || relisted > relists {
			return p.moved, errLost(append(damaged, c.lost...))
		}
	}
}

func errLost(causes []string) error {
	const shown = 10
	lines := append([]string{errMissing.Error()}, causes[:min(len(causes), shown)]...)
	return api.Errorf(api.ErrFailed, "%s\nNothing was changed. Delete what is damaged from the remote, and push again from a store that has the sandbox.",
		strings.Join(lines, "\n  "))
}

type puller struct {
	*Remote
	ctx   context.Context
	where map[cas.Hash]location

	mu    sync.Mutex // guards moved
	moved Moved
	// total is zero until it is known.
	total int64
}

// pull walks everything, since an object that the store has may lead to one
// that it lacks. Keep saves each from a collection that is running.
func (p *puller) pull(head Head, known cas.Hash, trace Trace) error {
	blocks, structure := map[cas.Hash]bool{}, map[cas.Hash]bool{}
	trees := snapshot.NewStore(reader{p.store, func(buf []byte, h cas.Hash) ([]byte, error) {
		structure[h] = true
		return p.read(buf, h)
	}})
	c, err := trees.Checkpoint(head.ID)
	if err != nil {
		return err
	}
	if c.Number != head.Number {
		return invalid("its head has the wrong number")
	}
	if err := validate(p.ctx, trees, c, known); err != nil {
		return err
	}
	err = trace(trees, c, func(h cas.Hash) error {
		blocks[h] = true
		return nil
	})
	if err != nil {
		return err
	}
	maps.DeleteFunc(blocks, func(h cas.Hash, _ bool) bool { return structure[h] })
	return p.fetchBlocks(blocks)
}

// read returns a piece of structure. If the store lacks it, it is fetched with
// the other such pieces of its pack, which the walk is likely to reach next.
func (p *puller) read(buf []byte, h cas.Hash) ([]byte, error) {
	if p.store.Keep(h) {
		if out, err := p.store.AppendTo(buf, h); !errors.Is(err, cas.ErrDamaged) {
			return out, err
		}
	}
	at, ok := p.where[h]
	if !ok {
		return buf, errMissing
	}
	var objects []object
	for _, o := range at.pack.objects {
		if o.hash == h || o.structure && !p.store.Keep(o.hash) {
			objects = append(objects, o)
		}
	}
	if err := p.fetch(at.pack.id, objects); err != nil {
		return buf, err
	}
	return p.store.AppendTo(buf, h)
}

func (p *puller) fetchBlocks(blocks map[cas.Hash]bool) error {
	wanted := map[*pack][]int{}
	for h := range blocks {
		at, ok := p.where[h]
		if ok && at.pack.objects[at.at].plain > snapshot.BlockSize {
			return invalid("a file has a block of more than %d bytes", snapshot.BlockSize)
		}
		if p.store.Keep(h) {
			continue
		} else if !ok {
			return errMissing
		}
		wanted[at.pack] = append(wanted[at.pack], at.at)
	}
	var runs []pack
	p.total = p.moved.Bytes
	for from, places := range wanted {
		slices.Sort(places)
		for i, place := range places {
			o := from.objects[place]
			if i == 0 || int64(o.offset)-from.objects[places[i-1]].end() > widestGap {
				runs = append(runs, pack{id: from.id})
			}
			run := &runs[len(runs)-1]
			run.objects = append(run.objects, o)
			p.total += int64(o.stored)
		}
	}
	return fanout.New(workers).Each(len(runs), func(i int) error {
		if err := p.fetch(runs[i].id, runs[i].objects); err != nil {
			return err
		}
		return p.store.Sync() // so that even a crash loses only what is in flight
	})
}

func (p *puller) fetch(from id, objects []object) error {
	return p.download(p.ctx, from, objects, func(o object, _, plain []byte) error {
		if _, err := p.store.Put(plain); err != nil {
			return fmt.Errorf("store what was pulled: %w", err)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.moved = Moved{p.moved.Objects + 1, p.moved.Bytes + int64(o.stored)}
		notify.Advance(p.ctx, notify.Progress{Action: "pulling", Bytes: p.moved.Bytes, TotalBytes: p.total})
		return nil
	})
}
