package container

import (
	"archive/tar"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/sys/tarentry"
	"github.com/snapfs-go/snapfs/snapshot"
)

// headerOf describes an entry as engines unpack it.
func headerOf(path string, e snapshot.Entry) *tar.Header {
	h := tarentry.Header(path, e)
	for name, value := range e.Xattrs.All() {
		if !strings.Contains(name, "=") {
			h.PAXRecords[tarentry.XattrRecord+name] = value
		}
	}
	return h
}

// entryOf reverses headerOf, but for a file's content.
func entryOf(h *tar.Header) snapshot.Entry {
	e := snapshot.Entry{
		Type: snapshot.TypeFile, Perm: uint32(h.Mode & 0o7777), UID: uint32(h.Uid), GID: uint32(h.Gid), Mtime: snapshot.TimeOf(h.ModTime),
	}
	for t, flag := range tarentry.TypeFlags {
		if flag == h.Typeflag {
			e.Type = t
		}
	}
	switch e.Type {
	case snapshot.TypeSymlink:
		e.Perm, e.Target, e.Size = 0o777, h.Linkname, int64(len(h.Linkname))
	case snapshot.TypeChar, snapshot.TypeBlock:
		e.Rdev = unix.Mkdev(uint32(h.Devmajor), uint32(h.Devminor))
	}
	for key, value := range h.PAXRecords {
		if name, ok := strings.CutPrefix(key, tarentry.XattrRecord); ok {
			e.Xattrs = e.Xattrs.With(name, value)
		}
	}
	return plain(e)
}
