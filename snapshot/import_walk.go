package snapshot

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/git/gitpath"
	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
)

const (
	// importBatch bounds the entries of one directory that are held at once.
	importBatch = 4096
	// importTries is how often a name that keeps changing is read.
	importTries = 3

	reasonChanging = "it changed while it was read"
)

// errChanged says that a name is no longer what stat had shown.
var errChanged = errors.New(reasonChanging)

// unreadableError is a fault of the source, which costs one entry. All other
// errors end the import.
type unreadableError struct{ cause error }

func (e unreadableError) Error() string { return e.cause.Error() }
func (e unreadableError) Unwrap() error { return e.cause }

// fromSource sorts an error of a system call on the source.
func fromSource(err error) error {
	errno, _ := errors.AsType[unix.Errno](err)
	switch errno {
	case 0, unix.EMFILE, unix.ENFILE, unix.ENOMEM:
		return err
	case unix.ENOENT, unix.ELOOP, unix.ENOTDIR:
		return errChanged
	}
	return unreadableError{err}
}

// sourceDir is a directory that is being read.
type sourceDir struct {
	fd    dirfd.FD
	path  string
	depth int
	dev   uint64
	local bool
	// inGit says that it is a .git, or lies in one.
	inGit bool
	// since is when the reading began that gave the old entries.
	since time.Time
	// postponed names a child that keeps its old entry, to be read later.
	postponed string
}

// walk completes e, the entry of d. It stores only what differs from old.
func (im *importer) walk(d *sourceDir, e, old Entry) (Entry, error) {
	changed, known := im.opts.Watcher.Enter(d.path, d.fd, d.dev, e.Ino, d.local)
	im.revisitIfRecent(d, "", &e)
	var err error
	if e.Xattrs = old.Xattrs; !im.unchanged(d, &e, &old) {
		if e.Xattrs, err = ReadXattrs(d.fd); err != nil {
			return e, fromSource(err)
		}
	}
	if old.IsDir() {
		e.Content, e.Subdirs, e.HasLinks = old.Content, old.Subdirs, old.HasLinks
	}
	if known && old.IsDir() && old.Ino == e.Ino {
		// If the old entries cannot be read, the listing below deals with that.
		if olds, err := im.lookUp(old, changed); err == nil {
			im.partial.Store(true)
			err = im.update(d, &e, changed, olds, nil, true)
			return e, err
		}
	}
	names, err := d.fd.Names()
	if err != nil {
		return e, fromSource(err)
	}
	before := dirCursor{store: im.store}
	before.leaves, before.err = im.store.leaves(old)
	if err := im.children(d, &e, names, &before); before.err == nil || err != nil {
		return e, err
	}
	if !errors.Is(before.err, cas.ErrDamaged) && !errors.Is(before.err, cas.ErrNotFound) {
		return e, before.err
	}
	im.warn(d.path, "it was read again, since the last import of it is damaged")
	e.Content, e.Subdirs, e.HasLinks = cas.Hash{}, 0, false
	err = im.children(d, &e, names, &dirCursor{})
	return e, err
}

// children edits dir, whose entries before lists, until it holds names. It
// stops when before fails.
func (im *importer) children(d *sourceDir, dir *Entry, names []string, before *dirCursor) error {
	for more := true; more; more = len(names) > 0 {
		batch := names[:min(len(names), importBatch)]
		names = names[len(batch):]
		olds, edits := pairUp(before, batch, len(names) == 0)
		if before.err != nil {
			return nil
		}
		if err := im.update(d, dir, batch, olds, edits, false); err != nil {
			return err
		}
	}
	return nil
}

// update reads names, whose entries were olds, and puts what differs in dir together
// with edits. hot is as in [dirBuilder].
func (im *importer) update(d *sourceDir, dir *Entry, names []string, olds []*Entry, edits []Entry, hot bool) error {
	changed := make([]*Entry, len(names))
	err := im.pool.Each(len(names), func(i int) error {
		e, err := im.child(d, names[i], olds[i])
		if e != *olds[i] {
			changed[i] = new(e)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, e := range changed {
		if e != nil {
			edits = append(edits, *e)
		}
	}
	*dir, err = (&dirBuilder{store: im.store, hot: hot}).edit(*dir, edits)
	return err
}

// pairUp finds the old entry of each name, and the removals of those between.
func pairUp(before *dirCursor, names []string, last bool) (olds []*Entry, removals []Entry) {
	olds = slices.Repeat([]*Entry{new(Entry)}, len(names)) // absent until found
	i := 0
	for old := before.peek(); old != nil; old = before.peek() {
		for i < len(names) && names[i] < old.Name {
			i++
		}
		if i == len(names) && !last {
			break
		}
		if i < len(names) && names[i] == old.Name {
			olds[i] = old
			i++
		} else {
			removals = append(removals, Entry{Name: old.Name})
		}
		before.entries = before.entries[1:]
	}
	return olds, removals
}

// child returns the entry for one name, absent if it has gone.
func (im *importer) child(d *sourceDir, name string, old *Entry) (Entry, error) {
	opaque := Entry{Name: name, Type: TypeOpaque}
	if name == d.postponed {
		return *old, nil
	}
	if !ValidName(name) {
		im.warn(Join(d.path, name), fmt.Sprintf("its name is longer than %d bytes", MaxName))
		return *old, nil
	}
	if len(im.mounts) > 0 && untouchable(im.mounts[Join(d.path, name)]) {
		return opaque, nil
	}
	for try := 1; im.ctx.Err() == nil; try++ {
		e, err := im.attempt(d, name, old, try == importTries)
		if err == nil {
			return e, nil
		}
		changed := errors.Is(err, errChanged)
		if changed && try < importTries {
			continue
		}
		if _, unreadable := errors.AsType[unreadableError](err); !unreadable && !changed {
			return e, err
		}
		im.warn(Join(d.path, name), err.Error())
		return opaque, nil
	}
	return Entry{}, im.ctx.Err()
}

func (im *importer) attempt(d *sourceDir, name string, old *Entry, last bool) (e Entry, err error) {
	st, err := d.fd.Lstat(name)
	if errors.Is(err, unix.ENOENT) {
		return Entry{Name: name}, nil
	}
	e = im.entryOf(name, &st)
	if d.inGit && !e.IsDir() && gitpath.IsLock(Join(d.path, name)) {
		return Entry{Name: name}, nil
	}
	if im.opts.Skip != nil && im.opts.Skip(Join(d.path, name), e.IsDir()) {
		return Entry{Name: name, Type: TypeOpaque}, nil
	}
	if name == ".git" {
		im.noteDotGit(Join(d.path, name))
	}
	switch {
	case err != nil:
	case e.IsDir() || im.isGrafted(d, name):
		return im.descend(d, name, old)
	case im.unchanged(d, &e, old):
		e.Content, e.Blocks, e.Target, e.Xattrs, e.Size = old.Content, old.Blocks, old.Target, old.Xattrs, old.Size
	case e.Type == TypeFile:
		if e, err = im.file(d, e, st.Nlink > 1, last); err != nil {
			return e, err
		}
	case e.Type == TypeSymlink:
		e.Target, err = d.fd.Readlink(name)
		e.Size = int64(len(e.Target))
	}
	if err != nil {
		return e, fromSource(err)
	}
	if !e.wellFormed() {
		return e, unreadableError{ErrInvalid}
	}
	if st.Nlink > 1 {
		im.links.note(d, &e, old, uint64(st.Nlink))
		// A write through another of its names is not reported for this one.
		im.opts.Watcher.Revisit(Join(d.path, name))
	}
	im.revisitIfRecent(d, name, &e)
	im.count(&e)
	return e, nil
}

func (im *importer) descend(parent *sourceDir, name string, old *Entry) (Entry, error) {
	if parent.depth >= MaxDepth {
		return Entry{}, unreadableError{fmt.Errorf("it lies more than %d directories deep", MaxDepth)}
	}
	fd, err := im.openDir(parent, name)
	if err != nil {
		return Entry{}, fromSource(err)
	}
	defer fd.Close()
	st, err := fd.Stat()
	if err != nil {
		return Entry{}, fromSource(err)
	}
	d := &sourceDir{
		fd: fd, path: Join(parent.path, name), depth: parent.depth + 1, dev: dirfd.Device(&st),
		local: parent.local, inGit: parent.inGit || name == ".git", since: parent.since,
	}
	if d.dev != parent.dev {
		d.local = fd.Local()
	}
	if d.inGit && isGitDir(d) {
		return im.walkGit(d, *old)
	}
	return im.walk(d, im.entryOf(name, &st), *old)
}
