package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// explain turns any failure into an [api.Error] that says what could not be
// done. It is the one place where lower layers' errors get a kind.
func explain(verb string, err error) error {
	if err == nil {
		return nil
	}
	var known *api.Error
	if errors.As(err, &known) {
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
		return api.ErrNoSpace, `Delete files, give up old checkpoints with "snapfs gc --older-than AGE", or raise the allowance with "snapfs mount -s NAME --max-size SIZE". A quota on the disk has the same effect.`
	case isDamage(err):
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

func isDamage(err error) bool {
	return errors.Is(err, cas.ErrDamaged) || errors.Is(err, cas.ErrNotFound)
}

func apiConflicts(conflicts []changeset.Conflict) []api.Conflict {
	var out []api.Conflict
	for _, c := range conflicts {
		out = append(out, api.Conflict{Path: api.Text(c.Path), Reason: c.Reason})
	}
	return out
}

// conflictError lists conflicts between a headline and the way out.
func conflictError(headline string, conflicts []changeset.Conflict, wayOut string) error {
	lines := make([]string, len(conflicts))
	for i, c := range conflicts {
		lines[i] = fmt.Sprintf("conflict  %s  (%s)", phrase.Quote(c.Path), c.Reason)
	}
	err := api.Errorf(api.ErrConflict, "%s%s\nNothing was changed. %s", headline, bullets(lines), wayOut)
	err.Conflicts = apiConflicts(conflicts)
	return err
}
