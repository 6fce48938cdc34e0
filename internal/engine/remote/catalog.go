package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/remote/blob"
	"github.com/snapfs-go/snapfs/internal/sys/fanout"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// relists bounds how often a reader starts again because others tidy up.
const relists = 20

// index is a decoded index, with only those of its packs that are there.
type index struct {
	id    id
	size  int64
	packs []*pack
}

// catalog is what a remote held when it was listed.
type catalog struct {
	indexes []*index
	// lost names the indexes and packs that are damaged, or are described but missing.
	lost []string
}

// location is one copy of an object.
type location struct {
	pack *pack
	at   int
}

// packsOf lists each pack once.
func packsOf(indexes []*index) (packs []*pack) {
	seen := map[id]bool{}
	for _, x := range indexes {
		for _, p := range x.packs {
			if !seen[p.id] {
				seen[p.id], packs = true, append(packs, p)
			}
		}
	}
	return packs
}

// locate finds a copy of each object, outside the packs to avoid.
func (c *catalog) locate(avoid map[id]bool) map[cas.Hash]location {
	where := map[cas.Hash]location{}
	for _, p := range packsOf(c.indexes) {
		if avoid[p.id] {
			continue
		}
		for i, o := range p.objects {
			where[o.hash] = location{p, i}
		}
	}
	return where
}

func (r *Remote) loadCatalog(ctx context.Context) (c *catalog, err error) {
	for range relists {
		if c, err = r.listCatalog(ctx); !errors.Is(err, blob.ErrAbsent) {
			break
		}
	}
	return c, err
}

func (r *Remote) listCatalog(ctx context.Context) (*catalog, error) {
	indexes, err := r.listIDs(ctx, indexFolder)
	if err != nil {
		return nil, err
	}
	sizes, err := r.listIDs(ctx, packFolder)
	if err != nil {
		return nil, err
	}
	c := new(catalog)
	for i, size := range indexes {
		c.indexes = append(c.indexes, &index{id: i, size: size})
	}
	slices.SortFunc(c.indexes, func(a, b *index) int { return bytes.Compare(a.id[:], b.id[:]) })
	damaged := make([]bool, len(c.indexes))
	err = fanout.New(2*workers).Each(len(c.indexes), func(i int) (err error) {
		damaged[i], err = r.readIndex(ctx, c.indexes[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	var sound []*index
	for i, x := range c.indexes {
		if damaged[i] {
			c.lost = append(c.lost, indexKey(x.id)+" is damaged")
			notify.Notef(ctx, "warning: %s on the remote is damaged and is passed over; it can be deleted", indexKey(x.id))
			continue
		}
		x.packs = slices.DeleteFunc(x.packs, func(p *pack) bool {
			size, there := sizes[p.id]
			if !there {
				c.lost = append(c.lost, packKey(p.id)+" is missing")
			} else if size != p.size() {
				c.lost = append(c.lost, fmt.Sprintf("%s has %d bytes instead of %d", packKey(p.id), size, p.size()))
			}
			return size != p.size()
		})
		sound = append(sound, x)
	}
	c.indexes = sound
	r.pruneCache(ctx, indexes)
	return c, nil
}

// listIDs returns the sizes of a folder's blobs. It skips names that are not ids.
func (r *Remote) listIDs(ctx context.Context, folder string) (map[id]int64, error) {
	infos, err := r.blobs.List(ctx, folder)
	sizes := map[id]int64{}
	for _, info := range infos {
		if i, ok := parseID(info.Name); ok {
			sizes[i] = info.Size
		}
	}
	return sizes, err
}

func (r *Remote) readIndex(ctx context.Context, x *index) (damaged bool, err error) {
	var ok bool
	if data, _, err := r.cache.Get(ctx, x.id.String(), maxIndex); err == nil && int64(len(data)) == x.size {
		if x.packs, ok = decodeIndex(data); ok {
			return false, nil
		}
	}
	data, _, err := r.blobs.Get(ctx, indexKey(x.id), maxIndex)
	if errors.Is(err, blob.ErrSize) || errors.Is(err, blob.ErrDamaged) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	if x.packs, ok = decodeIndex(data); ok {
		_ = r.cache.Put(ctx, x.id.String(), data) // without its cache a transfer is only slower
	}
	return !ok, nil
}

func (r *Remote) writeIndex(ctx context.Context, packs []*pack) (*index, error) {
	data := encodeIndex(packs)
	x := &index{newID(), int64(len(data)), packs}
	if err := r.blobs.Put(ctx, indexKey(x.id), data); err != nil {
		return nil, err
	}
	_ = r.cache.Put(ctx, x.id.String(), data) // as in readIndex
	return x, nil
}

// pruneCache drops the cached indexes that the remote no longer lists. It may fail.
func (r *Remote) pruneCache(ctx context.Context, listed map[id]int64) {
	cached, _ := r.cache.List(ctx, "")
	for _, info := range cached {
		i, _ := parseID(info.Name)
		if _, ok := listed[i]; !ok {
			_ = r.cache.Delete(ctx, info.Name)
		}
	}
}
