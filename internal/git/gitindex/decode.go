package gitindex

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
)

// An index file, with all numbers big-endian:
//
//	file:      "DIRC" version:4 count:4 entry... extension... checksum:id
//	entry:     stat:24 mode:4 stat:12 id flags:2 [more flags:2] path
//	path:      text NUL, padded with NULs to 8 bytes of entry     (versions 2, 3)
//	           bytes to cut off the last path:varint text NUL     (version 4)
//	extension: name:4 size:4 data
type file struct {
	idSize  int
	entries []Entry
	link    []byte // the extension of a split index
}

const (
	flagAssumeUnchanged = 1 << 15
	flagExtended        = 1 << 14
	stageShift          = 12
	moreSkipWorktree    = 1 << 14
	moreIntentToAdd     = 1 << 13

	// maxExpansion bounds the paths that a small file of version 4 unfolds to.
	maxExpansion = 64
)

// decode tries SHA-1 and then SHA-256, since the file does not name its hash. With
// index.skipHash the checksum is zeros, so the first size that parses is used.
func decode(data []byte) (f file, err error) {
	err = unreadable("wrong checksum")
	for _, size := range [...]int{sha1.Size, sha256.Size} {
		if len(data) < size {
			break
		}
		body, sum := data[:len(data)-size], data[len(data)-size:]
		if !isZero(sum) && !bytes.Equal(sum, checksum(body, size)) {
			continue
		}
		f = file{idSize: size}
		if err = f.decodeBody(&reader{data: body}); err == nil {
			break
		}
	}
	return f, err
}

func isZero(id []byte) bool { return len(bytes.TrimLeft(id, "\x00")) == 0 }

func checksum(body []byte, size int) []byte {
	if size == sha1.Size {
		sum := sha1.Sum(body)
		return sum[:]
	}
	sum := sha256.Sum256(body)
	return sum[:]
}

func (f *file) decodeBody(r *reader) error {
	if string(r.take(4)) != "DIRC" {
		return unreadable("wrong signature")
	}
	version, count := r.number(4), r.number(4)
	if version < 2 || version > 4 {
		return unreadable(fmt.Sprintf("unknown version %d", version))
	}
	last, room := "", maxExpansion*len(r.data)
	for ; count > 0 && !r.bad; count-- {
		e := r.entry(version, f.idSize, last)
		if room -= len(e.Path); room < 0 {
			return unreadable("paths are too long")
		}
		f.entries, last = append(f.entries, e), e.Path
	}
	for len(r.data) > 0 {
		name := string(r.take(4))
		data := r.take(r.number(4))
		switch {
		case r.bad, name == "sdir", 'A' <= name[0] && name[0] <= 'Z': // a capital marks it optional
		case name == "link":
			f.link = data
		default:
			return unreadable(fmt.Sprintf("unknown extension %q", name))
		}
	}
	if r.bad {
		return unreadable("malformed or cut short")
	}
	return nil
}

// reader takes fields off the front of data. After the first fault it is bad
// and yields zeros.
type reader struct {
	data []byte
	bad  bool
}

func (r *reader) fail() { r.data, r.bad = nil, true }

func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.data)) {
		r.fail()
		return nil
	}
	field := r.data[:n]
	r.data = r.data[n:]
	return field
}

func (r *reader) number(size uint64) uint64 {
	var wide [8]byte
	copy(wide[8-size:], r.take(size))
	return binary.BigEndian.Uint64(wide[:])
}

// varint reads git's offset encoding, of a number that may not exceed limit.
func (r *reader) varint(limit int) int {
	for v := 0; v <= limit; v++ {
		b := int(r.number(1))
		if v = v<<7 | b&0x7f; b < 0x80 && v <= limit {
			return v
		}
	}
	r.fail()
	return 0
}

func (r *reader) entry(version uint64, idSize int, last string) (e Entry) {
	start := len(r.data)
	r.take(24)
	e.Mode = uint32(r.number(4))
	r.take(12)
	e.ID = hex.EncodeToString(r.take(uint64(idSize)))
	flags := r.number(2)
	e.Stage = uint8(flags >> stageShift & 3)
	if flags&flagAssumeUnchanged != 0 {
		e.Flags |= AssumeUnchanged
	}
	if flags&flagExtended != 0 {
		more := r.number(2)
		if more&moreSkipWorktree != 0 {
			e.Flags |= SkipWorktree
		}
		if more&moreIntentToAdd != 0 {
			e.Flags |= IntentToAdd
		}
		if more&^(moreSkipWorktree|moreIntentToAdd) != 0 {
			r.fail()
		}
	}
	prefix := ""
	if version == 4 {
		prefix = last[:len(last)-r.varint(len(last))]
	}
	text, _, _ := bytes.Cut(r.data, []byte{0})
	r.take(uint64(len(text)) + 1)
	e.Path = prefix + string(text)
	if version < 4 {
		r.take(uint64((len(r.data) - start) & 7))
	}
	return e
}
