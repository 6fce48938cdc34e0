// Package tarentry describes the entries of a tree as headers of a tar archive.
package tarentry

import (
	"archive/tar"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/snapshot"
)

// XattrRecord goes before an extended attribute's name to make its key in a header.
const XattrRecord = "SCHILY.xattr."

// TypeFlags gives the flag of each type that an archive can hold.
var TypeFlags = map[snapshot.Type]byte{
	snapshot.TypeFile: tar.TypeReg, snapshot.TypeDir: tar.TypeDir, snapshot.TypeSymlink: tar.TypeSymlink,
	snapshot.TypeFIFO: tar.TypeFifo, snapshot.TypeChar: tar.TypeChar, snapshot.TypeBlock: tar.TypeBlock,
}

// Header describes all of e but its extended attributes, whose names readers
// unescape differently. Typeflag is zero if an archive cannot hold e.
func Header(path string, e snapshot.Entry) *tar.Header {
	h := &tar.Header{
		Format: tar.FormatPAX, Typeflag: TypeFlags[e.Type], Name: path, Linkname: e.Target, Mode: int64(e.Perm),
		Uid: int(e.UID), Gid: int(e.GID), ModTime: e.Mtime.Std(), PAXRecords: map[string]string{},
		Devmajor: int64(unix.Major(e.Rdev)), Devminor: int64(unix.Minor(e.Rdev)),
	}
	if e.Type == snapshot.TypeFile {
		h.Size = e.Size
	}
	return h
}
