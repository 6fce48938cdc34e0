package blame

import (
	"context"
	"runtime"

	"github.com/snapfs-go/snapfs/internal/sys/fanout"
	"github.com/snapfs-go/snapfs/snapshot"
)

// stretch is how many checkpoints in a row one goroutine reads.
const stretch = 256

// scanner looks a path up in one checkpoint after another, newest first. It can
// pass over none, since a file may change and then change back. Reading them is
// most of a blame's time, so it reads ahead on every core.
type scanner struct {
	trees *snapshot.Store
	last  *snapshot.Checkpoint

	// files holds what the checkpoints from the number first on have at path.
	path  string
	first int
	files []snapshot.Entry
}

// lastOther returns the newest version before v that has other content at v's
// path, or none there. Its number is -1 if the file has been as in v from the start.
func (s *scanner) lastOther(ctx context.Context, v version) (version, error) {
	for number := v.number - 1; number >= 0; number-- {
		if v.path != s.path || number < s.first {
			if err := s.readAhead(ctx, v.path, number); err != nil {
				return v, err
			}
		}
		if file := s.files[number-s.first]; !file.SameData(v.file) {
			return version{number, v.path, file}, nil
		}
	}
	return version{number: -1}, nil
}

// readAhead fills files for the checkpoints up to the number newest.
func (s *scanner) readAhead(ctx context.Context, path string, newest int) error {
	workers := runtime.GOMAXPROCS(0)
	s.path, s.first = path, max(0, newest+1-workers*stretch)
	s.files = make([]snapshot.Entry, newest+1-s.first)
	return fanout.New(workers).Each(workers, func(worker int) (err error) {
		c, top := s.last, newest-worker*stretch
		for number := top; number > top-stretch && number >= 0; number-- {
			if c, err = s.trees.Ancestor(c, number); err != nil {
				return err
			}
			if s.files[number-s.first], err = s.trees.Find(c.Tree, path); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}
