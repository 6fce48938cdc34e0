package cas

import (
	"io"
	"slices"
)

const scanWindow = 256 << 10

// A stretch is a part of a pack: a record, or, if its kind is zero, bytes in
// which none could be found.
type stretch struct {
	header
	span
	name   string // of a ref or a pack
	intact bool
}

// A survey is what reading a pack from its start found.
type survey struct {
	stretches []stretch
	links     []link
	synced    int64 // the highest offset that a marker vouches for
}

// scan reads the first size bytes of a pack, and goes on after any damage.
func scan(f io.ReaderAt, salt uint32, size int64) (survey, error) {
	var found survey
	w := window{file: f, size: min(size, maxPackFile)}
	for off := int64(0); off < w.size; {
		b, err := w.at(off, headerSize)
		if err != nil {
			return survey{}, err
		}
		h, ok := decodeHeader(b, salt, off)
		if !ok || off+h.total() > w.size {
			found.skipByte(off)
			off++
			continue
		}
		if b, err = w.at(off, h.total()); err != nil {
			return survey{}, err
		}
		found.add(record{h, b[headerSize:]}, off)
		off += h.total()
	}
	return found, nil
}

func (v *survey) add(r record, off int64) {
	st := stretch{header: r.header, span: span{uint32(off), uint32(r.total())}, intact: r.intact()}
	switch r.kind {
	case kindSet, kindDelete, kindFollows:
		st.name = string(r.body)
	case kindDelta:
		// A damaged delta has a link too, though its base may be wrong.
		if base, ok := r.base(); ok {
			v.links = append(v.links, link{uint32(off), base})
		}
	case kindMarker:
		v.synced = max(v.synced, min(int64(r.value), off))
	}
	v.stretches = append(v.stretches, st)
}

func (v *survey) skipByte(off int64) {
	if n := len(v.stretches); n > 0 && v.stretches[n-1].kind == 0 {
		v.stretches[n-1].size++
		return
	}
	v.stretches = append(v.stretches, stretch{span: span{uint32(off), 1}})
}

// trim drops the torn tail, if there is one, and returns the length that stays.
func (v *survey) trim() (length int64) {
	for i, st := range v.stretches {
		if !st.intact && st.end() > v.synced {
			v.stretches = v.stretches[:i]
			v.links = slices.DeleteFunc(v.links, func(l link) bool { return l.off >= st.off })
			break
		}
		length = st.end()
	}
	return length
}

// objects returns the last copy of each object, damaged or not.
func (v *survey) objects() map[Hash]span {
	objects := make(map[Hash]span, len(v.stretches))
	for _, st := range v.stretches {
		if st.kind.isObject() {
			objects[st.hash] = st.span
		}
	}
	return objects
}

// A window reads a file forwards in large pieces.
type window struct {
	file  io.ReaderAt
	size  int64
	start int64
	buf   []byte
}

// at returns n bytes at off, or as many as there are.
func (w *window) at(off, n int64) ([]byte, error) {
	n = min(n, w.size-off)
	if off+n > w.start+int64(len(w.buf)) {
		want := int(min(max(n, scanWindow), w.size-off))
		w.start, w.buf = off, slices.Grow(w.buf[:0], want)[:want]
		if _, err := w.file.ReadAt(w.buf, off); err != nil {
			return nil, err
		}
	}
	return w.buf[off-w.start:][:n], nil
}
