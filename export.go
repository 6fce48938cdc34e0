package snapfs

import (
	"context"
	"io"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// Export copies a revision's files into dir, which must be new or empty and lie
// outside every sandbox. The revision "" is the present state.
func (s *Sandbox) Export(ctx context.Context, rev, dir string) error {
	if dir == "" {
		return api.Errorf(api.ErrInvalid, "cannot export: the directory has no name")
	}
	target := api.Target{Sandbox: s.target.Sandbox, Cwd: workingDir()}
	_, err := s.store.engine.Export(ctx, api.ExportRequest{Target: target, Rev: rev, Dir: api.Text(dir)})
	return err
}

// ExportTar is Export to a tar stream.
func (s *Sandbox) ExportTar(ctx context.Context, rev string, w io.Writer) error {
	_, err := s.store.engine.Tar(ctx, api.ExportRequest{Target: s.target, Rev: rev}, w)
	return err
}
