package gitindex

import (
	"encoding/hex"
	"fmt"
	"slices"
)

// join lays a split index over its shared one. The link extension holds the
// shared file's id and two bitmaps over its entries: those deleted, and those
// replaced by this file's first entries, which have no path of their own.
func (f *file) join(readShared func(name string) ([]byte, error)) ([]Entry, error) {
	r := &reader{data: f.link}
	id := r.take(uint64(f.idSize))
	if r.bad {
		return nil, unreadable("malformed link")
	}
	if isZero(id) {
		return f.entries, nil
	}
	shared, err := loadShared("sharedindex."+hex.EncodeToString(id), readShared)
	if err != nil {
		return nil, err
	}
	deleted, replaced := make([]bool, len(shared)), make([]bool, len(shared))
	if len(r.data) > 0 {
		r.bitmap(deleted)
		r.bitmap(replaced)
	}
	if r.bad {
		return nil, unreadable("malformed link")
	}
	own, all := f.entries, shared[:0]
	for i, e := range shared {
		if replaced[i] {
			if len(own) == 0 || own[0].Path != "" {
				return nil, unreadable("a replacement is missing")
			}
			own[0].Path = e.Path
			e, own = own[0], own[1:]
		}
		if !deleted[i] {
			all = append(all, e)
		}
	}
	all = append(all, own...)
	slices.SortFunc(all, compare)
	return all, nil
}

func loadShared(name string, read func(name string) ([]byte, error)) (Index, error) {
	if read == nil {
		return nil, unreadable("it needs " + name)
	}
	data, err := read(name)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	return Parse(data, nil)
}

// bitmap reads an EWAH bitmap into bits:
//
//	size in bits:4 count:4 word:8... place of the last marker:4
//
// A marker word holds, from its low end, a bit, how many words are filled with
// that bit (32 bits), and how many literal words follow (31 bits).
func (r *reader) bitmap(bits []bool) {
	r.take(4)
	words := &reader{data: r.take(8 * r.number(4))}
	r.take(4)
	var at uint64
	set := func(i uint64) {
		if i < uint64(len(bits)) {
			bits[i] = true
		} else {
			words.fail()
		}
	}
	for len(words.data) > 0 {
		marker := words.number(8)
		end := at + 64*(marker>>1&(1<<32-1))
		for ; marker&1 != 0 && at < end && !words.bad; at++ {
			set(at)
		}
		at = end
		for n := marker >> 33; n > 0 && !words.bad; n, at = n-1, at+64 {
			for word, i := words.number(8), at; word != 0; word, i = word>>1, i+1 {
				if word&1 != 0 {
					set(i)
				}
			}
		}
	}
	if words.bad {
		r.fail()
	}
}
