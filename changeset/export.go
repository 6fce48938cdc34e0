package changeset

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/sys/dirwrite"
	"github.com/snapfs-go/snapfs/snapshot"
)

// ExportOptions adjusts [Export].
type ExportOptions = dirwrite.ExportOptions

// Export writes a tree, exactly, into a new or empty directory. It leaves out
// git's lock files. A failure leaves nothing behind.
func Export(ctx context.Context, trees *snapshot.Store, root snapshot.Entry, dir string, opts ExportOptions) error {
	return dirwrite.Export(ctx, trees, root, dir, opts)
}
