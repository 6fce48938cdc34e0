package blame

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/snapfs-go/snapfs/internal/sys/fanout"
	"github.com/snapfs-go/snapfs/snapshot"
)

// stretch is how many checkpoints in a row one goroutine reads.
const stretch = 512

// scanner looks a path up in one checkpoint after another, newest first. It can
// pass over none, since a file may change and then change back. Reading them is
// most of a blame's time, so it reads ahead on every core.
type scanner struct {
	trees *snapshot.Store
	last  *snapshot.Checkpoint

	// sightings holds what the checkpoints from the number newest down have at path.
	path      string
	newest    int
	sightings []snapshot.Sighting
}

// earliest returns the first of the states, up to v's, that all have v's content at
// its path. It also returns the version before that, whose number is -1 if there is none.
func (s *scanner) earliest(ctx context.Context, v version) (first, before version, err error) {
	for number := v.number - 1; number >= 0; number-- {
		if v.path != s.path || s.newest-number >= len(s.sightings) {
			if err := s.readAhead(ctx, v.path, number); err != nil {
				return v, before, err
			}
		}
		seen := s.sightings[s.newest-number]
		before = version{number, seen.Checkpoint, v.path, seen.Entry}
		if !before.file.SameData(v.file) {
			return v, before, nil
		}
		v = before
	}
	return v, version{number: -1}, nil
}

func (s *scanner) readAhead(ctx context.Context, path string, newest int) error {
	workers := runtime.GOMAXPROCS(0)
	s.path, s.newest = path, newest
	s.sightings = make([]snapshot.Sighting, min(newest+1, workers*stretch))
	stretches := slices.Collect(slices.Chunk(s.sightings, stretch))
	return fanout.New(workers).Each(len(stretches), func(i int) error {
		c, err := s.trees.Ancestor(s.last, newest-i*stretch)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		return s.trees.Trace(c, path, stretches[i])
	})
}
