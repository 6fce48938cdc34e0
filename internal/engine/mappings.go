package engine

import (
	"context"
	"errors"
	"io/fs"

	"github.com/snapfs-go/snapfs/internal/procs"
	"github.com/snapfs-go/snapfs/internal/report"
)

// flushMappings brings in what running programs have stored through shared
// mappings of the sandbox's files, which until then only the kernel knows. It
// reads the mappings of every process, so checkpoints and steps do without it.
// The caller must not hold sandbox.pub, which the flush needs.
func (s *sandbox) flushMappings(ctx context.Context) {
	// Work that is not a client's call may be serving a request of the mount,
	// and a flush would then wait for itself.
	if ctx.Value(useKey{}) == nil {
		return
	}
	if s.path() == "" || !s.space.attached() {
		return
	}
	if _, err := procs.FlushMappings(s.path()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		report.Notef(ctx, "what a running program has stored through a mapping may be left out: %v", err)
	}
}
