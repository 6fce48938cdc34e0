package blame

import (
	"cmp"
	"context"
	"sync"

	"github.com/snapfs-go/snapfs/snapshot"
)

// stretchLength is how many checkpoints in a row one goroutine reads.
const stretchLength = 512

// scanner looks a path up in one checkpoint after another, newest first. It can
// pass over none, since a file may change and then change back. Reading them is
// most of a blame's time, so it reads ahead on every core.
type scanner struct {
	trees *snapshot.Store
	last  *snapshot.Checkpoint
	cores int

	// ahead lists the stretches in which path is being looked up, newest first.
	path    string
	ahead   []*stretch
	readers sync.WaitGroup
}

// stretch is what the checkpoints from the number newest down have at a path.
type stretch struct {
	newest int
	// sightings is filled, or err is set, when done is closed.
	sightings []snapshot.Sighting
	err       error
	done      chan struct{}
}

func (s *stretch) oldest() int { return s.newest + 1 - len(s.sightings) }

// earliest returns the first of the states, up to v's, that all have v's content at
// its path. It also returns the version before that, whose number is -1 if there is none.
func (s *scanner) earliest(ctx context.Context, v version) (first, before version, err error) {
	for number := v.number - 1; number >= 0; number-- {
		seen, err := s.at(v.path, number)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return v, before, err
		}
		before = version{number, seen.Checkpoint, v.path, seen.Entry}
		if !before.file.SameData(v.file) {
			return v, before, nil
		}
		v = before
	}
	return v, version{number: -1}, nil
}

// at returns what a checkpoint has at path. Each call is for the checkpoint before the last call's.
func (s *scanner) at(path string, number int) (snapshot.Sighting, error) {
	if path != s.path {
		s.path, s.ahead = path, nil
	}
	if len(s.ahead) > 0 && number < s.ahead[0].oldest() {
		s.ahead = s.ahead[1:]
	}
	if len(s.ahead) == 0 {
		s.readAhead(number)
	}
	for len(s.ahead) <= s.cores && s.ahead[len(s.ahead)-1].oldest() > 0 {
		s.readAhead(s.ahead[len(s.ahead)-1].oldest() - 1)
	}
	current := s.ahead[0]
	<-current.done
	return current.sightings[current.newest-number], current.err
}

// readAhead starts on the stretch that begins at the number newest.
func (s *scanner) readAhead(newest int) {
	next := &stretch{newest: newest, sightings: make([]snapshot.Sighting, min(newest+1, stretchLength)), done: make(chan struct{})}
	s.ahead = append(s.ahead, next)
	path := s.path
	s.readers.Go(func() {
		defer close(next.done)
		var c *snapshot.Checkpoint
		if c, next.err = s.trees.Ancestor(s.last, newest); next.err == nil {
			next.err = s.trees.Trace(c, path, next.sightings)
		}
	})
}
