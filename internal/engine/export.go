package engine

import (
	"context"
	"io"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/gc"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Export writes a whole state into a new directory.
func (e *Engine) Export(ctx context.Context, req api.ExportRequest) (api.Empty, error) {
	return reading(ctx, e, "export", req.Target, func(ctx context.Context, s *sandbox) (none api.Empty, err error) {
		tree, err := s.filesAt(ctx, req.Rev)
		if err != nil {
			return none, err
		}
		dir, mount, err := e.sandboxes.hostPath(req.Cwd, req.Dir)
		if err != nil {
			return none, err
		}
		if mount != nil || abspath.Within(dir, e.dir) {
			return none, api.Errorf(api.ErrInvalid,
				"%s lies in a sandbox or in the store\nChoose another directory, or use \"snapfs export REV - | tar -x -C DIR\".", phrase.Quote(dir))
		}
		return none, changeset.Export(ctx, s.rec.Trees, tree, dir, changeset.ExportOptions{
			Skipped: func(path, why string) { notify.Notef(ctx, "skipped %s: %s", phrase.Quote(path), why) },
		})
	})
}

// Tar writes a whole state as a tar stream.
func (e *Engine) Tar(ctx context.Context, req api.ExportRequest, w io.Writer) (api.Empty, error) {
	return streaming(ctx, e, "export", req.Target, func(ctx context.Context, s *sandbox, pin *gc.Pin) (none api.Empty, err error) {
		tree, err := s.filesAt(ctx, req.Rev)
		if err != nil {
			return none, err
		}
		pin.Narrow(tree)
		return none, changeset.WriteTar(ctx, s.rec.Trees, tree, w)
	})
}
