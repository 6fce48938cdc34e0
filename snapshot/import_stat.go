package snapshot

import (
	"fmt"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
)

// FromStat returns the nameless entry of a real file, with all that stat tells.
func FromStat(st *unix.Stat_t) Entry {
	e := Entry{
		Type: Type(st.Mode & unix.S_IFMT), Perm: uint32(st.Mode & 0o7777), //nolint:unconvert // 16 bits on macOS
		UID: st.Uid, GID: st.Gid, Ino: st.Ino,
		Mtime: TimeOf(time.Unix(st.Mtim.Unix())), Ctime: TimeOf(time.Unix(st.Ctim.Unix())),
	}
	switch e.Type {
	case TypeFile, TypeSymlink:
		e.Size = st.Size
	case TypeChar, TypeBlock:
		e.Rdev = uint64(st.Rdev)
	}
	return e
}

// ReadXattrs returns the extended attributes of a real file or directory.
func ReadXattrs(fd dirfd.FD) (x Xattrs, err error) {
	err = fd.Xattrs(func(name, value string) {
		if x.Size() <= MaxXattrs {
			x = x.With(name, value)
		}
	})
	if err == nil && !x.valid() {
		err = unreadableError{fmt.Errorf("its extended attributes take more than %d bytes", MaxXattrs)}
	}
	return x, err
}

func (im *importer) entryOf(name string, st *unix.Stat_t) Entry {
	e := FromStat(st)
	e.Name, e.Ino = name, im.inodes.number(dirfd.Device(st), st.Ino)
	return e
}

func sameStat(a, b *Entry) bool {
	return a.Ctime == b.Ctime && a.Mtime == b.Mtime && a.Ino == b.Ino && a.Size == b.Size && a.Mode() == b.Mode()
}

// unchanged reports whether old, from the previous import, still describes the
// file of which e holds the stat.
func (im *importer) unchanged(d *sourceDir, e, old *Entry) bool {
	return sameStat(e, old) && Settled(old.Ctime, d.since, d.local)
}

// Settled reports whether a file with this ctime was at rest when an import
// started, so that any later change gave it another ctime. local says that its
// filesystem goes by this machine's clock.
func Settled(ctime Time, started time.Time, local bool) bool {
	// A write stamps the file first and copies its bytes afterwards.
	margin := 10 * time.Millisecond
	if !local {
		margin = 2 * time.Second
	}
	// No filesystem tells how finely it keeps time, but its stamps show it.
	grain := 2 * time.Second
	if ctime.Nsec != 0 {
		for grain = 1; time.Duration(ctime.Nsec)%(10*grain) == 0; {
			grain *= 10
		}
	}
	return ctime.Std().Add(margin + grain).Before(started)
}

// Inode numbers are laid out as follows. Git looks at the low 32 bits, which
// are always the source's, and JavaScript keeps 53.
//
//	below 2^44   the source's own, on the device of its root
//	up to 2^45   never given by an import: fresh numbers come from here
//	up to 2^53   all others below 2^53, a slot for each device and high half
//	above        the source's own, mixed with the device if that is another
const (
	ownInodes = 1 << 44
	firstSlot = 1 << (45 - 32)
	slotCount = 1<<(53-32) - firstSlot
)

// inodeMap gives the files of several devices numbers that differ.
type inodeMap struct {
	home uint64 // the root's device

	mu    sync.Mutex // guards slots
	slots map[uint64]inodeRange
}

type inodeRange struct{ dev, high uint64 }

func (m *inodeMap) number(dev, ino uint64) uint64 {
	const mix, low = 0x9e3779b97f4a7c15, 1<<32 - 1
	switch {
	case dev == m.home && (ino < ownInodes || ino >= 1<<53):
		return ino
	case ino >= 1<<53:
		return ino ^ (dev+1)*mix&^low | 1<<63
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.slots == nil {
		m.slots = map[uint64]inodeRange{}
	}
	// Slots go by a hash, not by the order of the walk, so the next import
	// gives the same numbers.
	want := inodeRange{dev, ino >> 32}
	slot := (dev*mix + want.high) * mix >> 32 % slotCount
	for len(m.slots) < slotCount {
		if has, taken := m.slots[slot]; !taken || has == want {
			break
		}
		slot = (slot + 1) % slotCount
	}
	m.slots[slot] = want
	return (firstSlot+slot)<<32 | ino&low
}
