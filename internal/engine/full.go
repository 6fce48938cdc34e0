package engine

import (
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

func isFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// saveViews saves what the mounts hold in memory, without syncing. On a full
// disk it lends room to each that needs little. A loan to any other would use
// up the reserve and save nothing.
func (e *Engine) saveViews(ctx context.Context) (failure error) {
	defer e.store.Pin()()
	for _, s := range e.all() {
		v, isView := s.space.(*viewSpace)
		if !isView || !v.attached() {
			continue
		}
		if credit := e.store.Urgent(); v.view.Unsaved() <= credit {
			s.credit.Store(credit)
		}
		if _, err := s.present(ctx); err != nil && !isFull(failure) {
			failure = err
		}
		s.credit.Store(0)
	}
	return failure
}

// ReadyToClose fails if Close would lose changes that wait for room on the disk.
// Other failures may never pass, so they are left for Close to report.
func (e *Engine) ReadyToClose(ctx context.Context) error {
	leave, err := e.enter()
	if err != nil {
		return nil //nolint:nilerr // It is closing already.
	}
	defer leave()
	if err = e.saveViews(ctx); !isFull(err) {
		err = e.store.SyncUrgently()
	}
	if !isFull(err) {
		return nil
	}
	return api.Errorf(api.ErrNoSpace, "%w\nThe daemon goes on, since it holds changes that are not saved. \"kill %d\" ends it and loses them.",
		explain("stop the daemon", err), os.Getpid())
}

// explainClose does not advise to try again, for which it is too late.
func explainClose(err error) error {
	if isFull(err) {
		err = api.Errorf(api.ErrNoSpace, "%w\nThe changes that were waiting for room on the disk are lost.", err)
	}
	return explain("close the store", err)
}
