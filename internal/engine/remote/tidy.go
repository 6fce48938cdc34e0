package remote

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/remote/blob"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// Each push adds a pack and an index. Merging the small ones keeps the requests
// of a transfer in proportion to its bytes, however many pushes came before.
const (
	crowdOfPacks   = 16
	crowdOfIndexes = 8

	// A lease keeps a fleet from making a hundred copies of the same merged
	// pack. Nothing is lost if two hold it.
	leaseKey  = "snapfs-merging"
	leaseTime = 10 * time.Minute
)

// tidy merges packs and indexes where there are too many.
func (r *Remote) tidy(ctx context.Context, c *catalog) error {
	if err := r.mergePacks(ctx, c); err != nil {
		return err
	}
	victims := crowd(c.indexes, func(x *index) int64 { return x.size }, crowdOfIndexes, maxIndex/4)
	if victims == nil {
		return nil
	}
	if packs := packsOf(victims); len(packs) > 0 {
		if _, err := r.writeIndex(ctx, packs); err != nil {
			return err
		}
	}
	var keys []string
	for _, x := range victims {
		keys = append(keys, indexKey(x.id))
	}
	return r.blobs.Delete(ctx, keys...)
}

// crowd picks what to merge, if at least limit items are under half of full. It
// takes the smallest until half of limit are left, then those that no more than
// double the result, so that each byte is rewritten only a few times.
func crowd[T any](items []T, size func(T) int64, limit int, full int64) []T {
	small := slices.DeleteFunc(slices.Clone(items), func(item T) bool { return size(item) >= full/2 })
	if len(small) < limit {
		return nil
	}
	slices.SortFunc(small, func(a, b T) int { return cmp.Compare(size(a), size(b)) })
	n, total := 0, int64(0)
	for ; n < len(small) && total < full && (len(small)-n > limit/2 || size(small[n]) <= total); n++ {
		total += size(small[n])
	}
	return small[:n]
}

func (r *Remote) mergePacks(ctx context.Context, c *catalog) error {
	victims := crowd(packsOf(c.indexes), (*pack).size, crowdOfPacks, r.packSize)
	if victims == nil {
		return nil
	}
	if mine, err := r.lease(ctx); !mine {
		return err
	}
	merged, err := r.repack(ctx, c, victims)
	keys := []string{leaseKey}
	for _, p := range merged {
		keys = append(keys, packKey(p.id))
	}
	for _, x := range c.indexes {
		x.packs = slices.DeleteFunc(x.packs, func(p *pack) bool {
			return slices.ContainsFunc(merged, func(m *pack) bool { return m.id == p.id })
		})
	}
	return errors.Join(err, r.blobs.Delete(ctx, keys...))
}

// repack writes one pack with the objects of victims, and returns those that it
// has made needless.
func (r *Remote) repack(ctx context.Context, c *catalog, victims []*pack) (merged []*pack, err error) {
	var structure, blocks builder
	seen := map[cas.Hash]bool{}
	for _, p := range victims {
		err := r.download(ctx, p.id, p.objects, func(o object, stored, _ []byte) error {
			if b := &blocks; !seen[o.hash] {
				if o.structure {
					b = &structure
				}
				seen[o.hash] = true
				b.add(o, stored)
			}
			return nil
		})
		if bad, ok := errors.AsType[*packError](err); ok {
			if bad.gone {
				return nil, nil // someone else has just merged it
			}
			notify.Notef(ctx, "warning: %v; delete it, and push again the sandboxes that need it", bad)
			continue
		} else if err != nil {
			return nil, err
		}
		merged = append(merged, p)
	}
	if len(merged) < 2 {
		return nil, nil
	}
	// Structure goes first, so that one short range has all of it.
	for _, o := range blocks.objects {
		structure.add(o, blocks.data[o.offset:o.end()])
	}
	x, err := r.upload(ctx, structure)
	if err != nil {
		return nil, err
	}
	c.indexes = append(c.indexes, x)
	return merged, nil
}

// lease reports whether this process is the one to merge packs now.
func (r *Remote) lease(ctx context.Context) (bool, error) {
	data, version, err := r.blobs.Get(ctx, leaseKey, 1<<10)
	if err != nil && !errors.Is(err, blob.ErrAbsent) && !errors.Is(err, blob.ErrDamaged) {
		return false, err
	}
	if taken, err := time.Parse(time.RFC3339Nano, string(data)); err == nil && time.Since(taken).Abs() < leaseTime {
		return false, nil
	}
	err = r.blobs.Swap(ctx, leaseKey, version, time.Now().UTC().AppendFormat(nil, time.RFC3339Nano))
	if errors.Is(err, blob.ErrChanged) {
		return false, nil
	}
	return err == nil, err
}
