package changeset

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/snapfs-go/snapfs/internal/sys/tarentry"
	"github.com/snapfs-go/snapfs/snapshot"
)

// WriteTar writes all below root as a PAX archive. The format has no place for
// sockets, which are left out, and holes are written as zeros.
func WriteTar(ctx context.Context, trees *snapshot.Store, root snapshot.Entry, w io.Writer) error {
	archive, firstNames := tar.NewWriter(w), map[uint64]string{}
	buf := make([]byte, snapshot.BlockSize)
	err := trees.Walk(root, "", func(path string, e snapshot.Entry) error {
		header := tarHeader(path, e)
		if path == "" || header.Typeflag == 0 {
			return ctx.Err()
		}
		if first, seen := firstNames[e.Link]; seen {
			header.Typeflag, header.Linkname, header.Size = tar.TypeLink, first, 0
		} else if e.Link != 0 {
			firstNames[e.Link] = path
		}
		err, content := archive.WriteHeader(header), trees.Open(e)
		for left := header.Size; left > 0 && err == nil && ctx.Err() == nil; left -= snapshot.BlockSize {
			_, err = io.CopyBuffer(archive, io.LimitReader(content, snapshot.BlockSize), buf)
		}
		if err != nil {
			return fmt.Errorf("archive %q: %w", path, err)
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

// tarHeader gives no type to what an archive cannot hold.
func tarHeader(path string, e snapshot.Entry) *tar.Header {
	h := tarentry.Header(path, e)
	if e.IsDir() {
		h.Name += "/"
	}
	for name, value := range e.Xattrs.All() {
		// A key cannot hold '='. This is how GNU tar spells it.
		name = strings.ReplaceAll(strings.ReplaceAll(name, "%", "%25"), "=", "%3D")
		h.PAXRecords[tarentry.XattrRecord+name] = value
	}
	return h
}
