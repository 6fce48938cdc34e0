package engine

import (
	"context"
	"errors"
	"io/fs"
	"syscall"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// explain turns any failure into an [api.Error] that says what could not be
// done. It is the one place where lower layers' errors get a kind.
func explain(verb string, err error) error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*api.Error](err); ok {
		out := api.Errorf(known.Kind, "cannot %s: %w", verb, err)
		out.Conflicts = known.Conflicts
		return out
	}
	kind, wayOut := classify(err)
	_ = errors.As(err, &kind) // a strategy may wrap a bare kind
	if wayOut != "" {
		wayOut = "\n" + wayOut
	}
	return api.Errorf(kind, "cannot %s: %w%s", verb, err, wayOut)
}

func classify(err error) (kind api.Kind, wayOut string) {
	is := func(target error) bool { return errors.Is(err, target) }
	switch {
	case is(syscall.ENOSPC):
		return api.ErrNoSpace, `Make room on the disk and try again. Deleting what is big in a sandbox, or removing one, frees it at the next "snapfs gc".`
	case is(syscall.EDQUOT):
		return api.ErrNoSpace, `Compress what is stored with "snapfs gc", delete files, give up old checkpoints with "snapfs gc --older-than AGE", or raise the allowance with "snapfs mount -s NAME --max-size SIZE". A quota on the disk has the same effect.`
	case record.IsDamage(err):
		return api.ErrDamaged, `The store is damaged. "snapfs fsck --read-data" shows where, and "snapfs fsck --repair" mends what it can.`
	case is(cas.ErrLocked):
		return api.ErrBusy, `Stop its daemon with "snapfs daemon stop", or use another store.`
	case is(cas.ErrClosed):
		return api.ErrClosed, ""
	case is(fusefs.ErrUnavailable), is(container.ErrUnreachable), is(container.ErrNoImage):
		return api.ErrUnavailable, ""
	case is(changeset.ErrMoved) && !is(changeset.ErrIncomplete):
		return api.ErrConflict, "Nothing was changed. Try again when nothing else is writing there."
	case is(changeset.ErrGitState):
		return api.ErrConflict, "Nothing was changed."
	case is(changeset.ErrNoPath), is(fs.ErrNotExist):
		return api.ErrNotFound, ""
	case is(fs.ErrExist):
		return api.ErrExists, ""
	case is(context.Canceled), is(context.DeadlineExceeded):
		return api.ErrFailed, "It was interrupted."
	}
	return api.ErrFailed, ""
}
