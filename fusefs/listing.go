package fusefs

import (
	"math"
	"slices"
	"sort"
	"strings"
	"syscall"

	"github.com/snapfs-go/snapfs/snapshot"
)

// The offsets that follow "." and "..". Those of names are greater.
const (
	afterDot = 1 + iota
	afterDotDot
	firstOffset
)

// endOffset is what the kernel is told in place of firstOffset, whose name is listed
// last. As on other filesystems, a seek to any lower offset then finds a name. It
// fits the offsets of 32-bit programs.
const endOffset = math.MaxInt32

// listing gives each name of a directory an offset that stays valid for as long
// as the kernel knows the directory. It is read from the highest offset down and
// new names go on top, so a program that makes files as it reads comes to an end.
type listing struct {
	id      uint64
	slots   []slot // by offset
	last    uint64
	removed int
	offsets map[string]uint64 // built at the first change
	// stubLookups is the sum of the slots' lookups.
	stubLookups uint64
}

type slot struct {
	name   string // empty once removed
	offset uint64
	// lookups counts the kernel's references to the slot's stub; see stub.go.
	lookups uint64
	// spent says that a node has taken the stub's id, which is never used again.
	spent bool
}

// makeListing gives d a listing.
func (v *View) makeListing(d *node) error {
	entries, err := v.trees.List(d.e)
	if err != nil {
		return err
	}
	names := make([]string, 0, max(len(entries), len(d.dir.kids)))
	for i := range entries {
		if entries[i].Visible() && !d.dir.covers(entries[i].Name) {
			names = append(names, entries[i].Name)
		}
	}
	for name := range d.dir.kids {
		names = append(names, name)
	}
	slices.Sort(names)
	v.lastID++
	l := &listing{id: v.lastID, slots: make([]slot, 0, len(names)), last: afterDotDot}
	for _, name := range slices.Backward(names) {
		// The name is a part of the whole stored directory, which it would keep in memory.
		l.push(strings.Clone(name))
	}
	d.dir.list, v.listed[l.id] = l, d
	return nil
}

func (v *View) dropListing(d *node) {
	if l := d.dir.list; l != nil {
		delete(v.listed, l.id)
		d.dir.list = nil
	}
}

func (l *listing) push(name string) {
	l.last++
	if l.last == endOffset {
		l.last++
	}
	l.slots = append(l.slots, slot{name: name, offset: l.last})
}

// at returns the slot with that offset, or nil.
func (l *listing) at(offset uint64) *slot {
	if i := l.below(offset); i < len(l.slots) && l.slots[i].offset == offset {
		return &l.slots[i]
	}
	return nil
}

// named returns the slot of a name, or nil.
func (l *listing) named(name string) *slot {
	if i := len(l.after(name)); i < len(l.slots) && l.slots[i].name == name {
		return &l.slots[i]
	}
	return nil
}

// from returns the slots that are listed after an offset, the next one last.
func (l *listing) from(offset uint64) []slot {
	switch {
	case offset <= afterDotDot:
		return l.slots
	case offset == endOffset:
		return nil
	case offset == firstOffset: // The kernel was never told this one.
		return l.slots[:l.below(offset+1)]
	}
	return l.slots[:l.below(offset)]
}

// next is the offset at which a listing goes on after the slot.
func (s *slot) next() uint64 {
	if s.offset == firstOffset {
		return endOffset
	}
	return s.offset
}

// below counts the slots with a lower offset.
func (l *listing) below(offset uint64) int {
	return sort.Search(len(l.slots), func(i int) bool { return l.slots[i].offset >= offset })
}

// after returns the slots that are listed after a name, the next one last.
func (l *listing) after(name string) []slot {
	if l == nil {
		return nil
	}
	if l.offsets != nil {
		return l.slots[:l.below(l.offsets[name])]
	}
	// Until the first change, the names are in order.
	return l.slots[:sort.Search(len(l.slots), func(i int) bool { return l.slots[i].name <= name })]
}

// set adds or removes a name. One that is there already keeps its offset.
func (l *listing) set(name string, exists bool) {
	if l == nil {
		return
	}
	if l.offsets == nil {
		l.offsets = make(map[string]uint64, len(l.slots))
		for _, s := range l.slots {
			l.offsets[s.name] = s.offset
		}
	}
	switch offset, listed := l.offsets[name]; {
	case exists && !listed:
		l.push(name)
		l.offsets[name] = l.last
	case listed && !exists:
		delete(l.offsets, name)
		l.slots[l.below(offset)].name = ""
		if l.removed++; l.removed > len(l.slots)/2 {
			l.slots = slices.DeleteFunc(l.slots, func(s slot) bool { return s.name == "" })
			l.removed = 0
		}
	}
}

// readDir calls emit for each name that follows offset, until it returns false.
// Each stat that emit accepts is a reference for the kernel, unless its id is zero.
func (v *View) readDir(dir, offset uint64, emit func(name string, next uint64, st stat) bool) syscall.Errno {
	v.mu.Lock()
	defer v.mu.Unlock()
	d, errno := v.typed(dir, snapshot.TypeDir)
	if errno != 0 || v.gone(d) {
		return errno
	}
	if d.dir.list == nil && v.makeListing(d) != nil {
		return syscall.EIO
	}
	parent := d
	if d != v.root {
		parent = d.names[0].parent
	}
	if offset < afterDot && !emit(".", afterDot, bareStat(d.e)) ||
		offset < afterDotDot && !emit("..", afterDotDot, bareStat(parent.e)) {
		return 0
	}
	slots := d.dir.list.from(offset)
	for i := range slices.Backward(slots) {
		if s := &slots[i]; s.name != "" && !v.emitChild(d, s, emit) {
			break
		}
	}
	return 0
}

func (v *View) emitChild(d *node, s *slot, emit func(string, uint64, stat) bool) bool {
	if st := v.stubStat(d, s); st.id != 0 {
		if !emit(s.name, s.next(), st) {
			return false
		}
		s.lookups++
		d.dir.list.stubLookups++
		return true
	}
	n, _ := v.child(d, s.name)
	if n == nil {
		// The name is listed without a type, and its lookup reports the damage.
		return emit(s.name, s.next(), stat{})
	}
	if !emit(s.name, s.next(), v.statOf(n)) {
		v.prune(n)
		return false
	}
	n.lookups++
	return true
}
