package snapshot

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/snapfs-go/snapfs/cas"
)

// An entry is encoded as follows. Numbers are unsigned varints, a text is its
// length and bytes, and a time is zigzag seconds and nanoseconds.
//
//	name:text mode flags uid gid ino mtime:time ctime:time
//	atime:time      if flagAtime
//	link            if flagLink
//	xattrs:text     if flagXattrs
//	content:32      if flagContent
//	size blocks     for a file
//	subdirs         for a directory
//	target:text     for a symlink
//	rdev            for a device
const (
	flagContent = 1 << iota
	flagAtime
	flagLink
	flagXattrs
	flagHasLinks
	flagsKnown = 1<<iota - 1
)

func flagIf(set bool, flag uint64) uint64 {
	if set {
		return flag
	}
	return 0
}

func appendEntry(buf []byte, e *Entry) []byte {
	flags := flagIf(!e.Content.IsZero(), flagContent) | flagIf(e.Atime != Time{}, flagAtime) |
		flagIf(e.Link != 0, flagLink) | flagIf(e.Xattrs.Size() > 0, flagXattrs) | flagIf(e.HasLinks, flagHasLinks)
	buf = appendText(buf, e.Name)
	for _, n := range [...]uint64{uint64(e.Type) | uint64(e.Perm), flags, uint64(e.UID), uint64(e.GID), e.Ino} {
		buf = binary.AppendUvarint(buf, n)
	}
	buf = appendTime(appendTime(buf, e.Mtime), e.Ctime)
	if flags&flagAtime != 0 {
		buf = appendTime(buf, e.Atime)
	}
	if flags&flagLink != 0 {
		buf = binary.AppendUvarint(buf, e.Link)
	}
	if flags&flagXattrs != 0 {
		buf = appendText(buf, e.Xattrs.encoded)
	}
	if flags&flagContent != 0 {
		buf = append(buf, e.Content[:]...)
	}
	switch e.Type {
	case TypeFile:
		buf = binary.AppendUvarint(binary.AppendUvarint(buf, uint64(e.Size)), uint64(e.Blocks))
	case TypeDir:
		buf = binary.AppendUvarint(buf, uint64(e.Subdirs))
	case TypeSymlink:
		buf = appendText(buf, e.Target)
	case TypeChar, TypeBlock:
		buf = binary.AppendUvarint(buf, e.Rdev)
	}
	return buf
}

func (d *decoder) entry() Entry {
	e := Entry{Name: d.text()}
	mode, flags := uint32(d.upTo(0o177777)), d.upTo(flagsKnown)
	e.Type, e.Perm, e.HasLinks = Type(mode&^0o7777), mode&0o7777, flags&flagHasLinks != 0
	e.UID, e.GID, e.Ino = d.uint32(), d.uint32(), d.uint64()
	e.Mtime, e.Ctime = d.time(), d.time()
	if flags&flagAtime != 0 {
		e.Atime = d.time()
	}
	if flags&flagLink != 0 {
		e.Link = d.uint64()
	}
	if flags&flagXattrs != 0 {
		e.Xattrs.encoded = d.text()
	}
	if flags&flagContent != 0 {
		e.Content = d.hash()
	}
	switch e.Type {
	case TypeFile:
		e.Size, e.Blocks = int64(d.upTo(MaxSize)), int64(d.upTo(MaxSize/BlockSize))
	case TypeDir:
		e.Subdirs = d.uint32()
	case TypeSymlink:
		e.Target = d.text()
		e.Size = int64(len(e.Target))
	case TypeChar, TypeBlock:
		e.Rdev = d.uint64()
	}
	if !e.wellFormed() {
		d.fail()
	}
	return e
}

// normalize makes e what decoding it would give, so that an entry is the same
// whether it comes from the cache or from disk.
func (e *Entry) normalize() {
	if e.Type != TypeSymlink {
		e.Target = ""
	}
	if e.Type != TypeFile {
		e.Size, e.Blocks = int64(len(e.Target)), 0
	}
	if e.Type != TypeChar && e.Type != TypeBlock {
		e.Rdev = 0
	}
	if e.Type != TypeDir {
		e.Subdirs = 0
	}
}

// wellFormed checks all but the name. It guards writing as well as reading, so
// that nothing is stored that could not be read back.
func (e *Entry) wellFormed() bool {
	if e.Perm > 0o7777 || max(e.Mtime.Nsec, e.Ctime.Nsec, e.Atime.Nsec) > 999_999_999 || !e.Xattrs.valid() {
		return false
	}
	switch e.Type {
	case TypeDir:
		return e.Link == 0
	case TypeFile:
		return !e.HasLinks && e.Size >= 0 && e.Size <= MaxSize && e.Blocks >= 0 && e.Blocks <= blockCount(e.Size)
	case TypeSymlink:
		if e.Target == "" || len(e.Target) > MaxTarget || strings.IndexByte(e.Target, 0) >= 0 {
			return false
		}
	case TypeFIFO, TypeChar, TypeBlock, TypeSocket, TypeOpaque:
	default:
		return false
	}
	return !e.HasLinks && e.Content.IsZero()
}

// MarshalText encodes e, so that a JSON record can name a tree by its root.
func (e Entry) MarshalText() ([]byte, error) {
	if !e.Exists() {
		return nil, nil
	}
	if !e.wellFormed() {
		return nil, fmt.Errorf("entry %q: %w", e.Name, ErrInvalid)
	}
	return base64.RawStdEncoding.AppendEncode(nil, appendEntry(nil, &e)), nil
}

// UnmarshalText reverses [Entry.MarshalText].
func (e *Entry) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*e = Entry{}
		return nil
	}
	data, err := base64.RawStdEncoding.AppendDecode(nil, text)
	d := decoder{data: string(data)}
	*e = d.entry()
	if err != nil || d.bad || d.more() || e.Name != "" && !ValidName(e.Name) {
		return fmt.Errorf("malformed entry: %w", cas.ErrDamaged)
	}
	return nil
}
