package notes

import (
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

const marksFile = "marks.json"

// Marks makes all of a request's changes, or none, and returns the marks as they are then.
func (b *Book) Marks(req api.MarksRequest) (marks api.Marks, err error) {
	if err := b.checkMarks(req); err != nil {
		return marks, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if marks, err = read[api.Marks](b.path(marksFile)); err != nil {
		return marks, err
	}
	if req.Clear || marks.Viewed == nil {
		marks.Viewed = map[string]string{}
	}
	if !req.Changes() {
		return marks, nil
	}
	for path, mark := range req.Viewed {
		if mark == "" {
			delete(marks.Viewed, path)
		} else {
			marks.Viewed[path] = mark
		}
	}
	if len(marks.Viewed) > api.MaxMarks {
		return api.Marks{}, api.Errorf(api.ErrNoSpace, "a sandbox keeps at most %d marks\nNothing was changed. Delete or clear some first.", api.MaxMarks)
	}
	if req.Reviewed != nil {
		marks.Reviewed = req.Reviewed
	}
	return marks, b.save(marksFile, marks)
}

func (b *Book) checkMarks(req api.MarksRequest) error {
	for path, mark := range req.Viewed {
		if path == "" || len(path) > api.MaxMarkedPath {
			return api.Errorf(api.ErrInvalid, "a marked path must have from 1 to %d bytes", api.MaxMarkedPath)
		}
		if len(mark) > api.MaxMarkBytes {
			return api.Errorf(api.ErrInvalid, "the mark of %s is longer than %d bytes", phrase.Quote(path), api.MaxMarkBytes)
		}
	}
	if newest := b.rec.Head().Number; req.Reviewed != nil && (*req.Reviewed < 0 || *req.Reviewed > newest) {
		return api.Errorf(api.ErrNotFound, "the sandbox %s has no checkpoint %d\nGive a number from 0 to %d.", b.rec.Name, *req.Reviewed, newest)
	}
	return nil
}
