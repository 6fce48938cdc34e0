package changeset

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/sys/dirwrite"
	"github.com/snapfs-go/snapfs/snapshot"
)

type (
	// Plan is a change to a real directory, to be recorded durably before [Apply].
	Plan = dirwrite.Plan
	// Applied lists the paths that are not as planned.
	Applied = dirwrite.Applied
)

var (
	// ErrMoved reports a path that is no longer as the plan found it. It comes
	// in an [io/fs.PathError] with that path.
	ErrMoved = dirwrite.ErrMoved
	// ErrIncomplete reports that the plan must be kept, for [Resume].
	ErrIncomplete = dirwrite.ErrIncomplete
)

// Apply turns plan.Dir from plan.From into plan.To, durably. It takes git's
// locks for what it changes in a git directory. After an error all is as it was,
// but for added git objects, unless the error is [ErrIncomplete].
func Apply(ctx context.Context, trees *snapshot.Store, plan Plan) (Applied, error) {
	return dirwrite.Apply(ctx, trees, plan, dirwrite.ApplyOptions{})
}

// Resume completes a plan that was interrupted, except at paths that have been
// edited since. It can be interrupted and repeated in its turn.
func Resume(ctx context.Context, trees *snapshot.Store, plan Plan) (Applied, error) {
	return dirwrite.Resume(ctx, trees, plan, dirwrite.ApplyOptions{})
}

// ExportOptions adjusts [Export].
type ExportOptions = dirwrite.ExportOptions

// Export writes a tree, exactly, into a new or empty directory. It leaves out
// git's lock files. A failure leaves nothing behind.
func Export(ctx context.Context, trees *snapshot.Store, root snapshot.Entry, dir string, opts ExportOptions) error {
	return dirwrite.Export(ctx, trees, root, dir, opts)
}
