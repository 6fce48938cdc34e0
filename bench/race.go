package bench

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// entrant is a contestant that is ready to take turns.
type entrant struct {
	name string
	turn func() error
	// least, unless zero, replaces [Effort.Least].
	least int
}

// race interleaves the entrants' turns, so that a busy moment hurts them alike.
// A slow entrant sits rounds out, which spreads its few turns over the race. One
// that turns out to be missing is listed as skipped.
func (l *lab) race(ctx context.Context, entrants ...entrant) error {
	spent := make([]time.Duration, len(entrants))
	turns := make([]int, len(entrants))
	out := make([]bool, len(entrants))
	rounds := l.Effort.Rounds
	for round := range rounds {
		for n := range entrants {
			// Nobody always follows the same rival.
			i := n
			if round%2 == 1 {
				i = len(entrants) - 1 - n
			}
			e := entrants[i]
			owed := turns[i]*rounds <= round*max(e.least, l.Effort.Least)
			if out[i] || !owed && spent[i] > l.Effort.Share*time.Duration(round)/time.Duration(rounds) {
				continue
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			start := time.Now()
			err := l.scoped(ctx, func() error {
				// Nobody pays for flushing what another left dirty.
				settle(l.root)
				return e.turn()
			})
			if out[i] = errors.As(err, new(missing)); out[i] {
				l.skip(e.name, err)
			} else if err != nil {
				return fmt.Errorf("%s: %w", e.name, err)
			}
			spent[i] += time.Since(start)
			turns[i]++
		}
	}
	return nil
}

// time records how long work takes.
func (l *lab) time(key Key, work func() error) error {
	seconds, err := stopwatch(work)
	if err == nil {
		l.report.add(key, unitSeconds, seconds)
	}
	return err
}

// timing returns a step that records how long work takes.
func (l *lab) timing(work, contestant string, do func() error) func() error {
	return func() error { return l.time(Key{Work: work, Contestant: contestant}, do) }
}

func stopwatch(work func() error) (seconds float64, err error) {
	start := time.Now()
	err = work()
	return time.Since(start).Seconds(), err
}

// timed is an entrant whose whole turn is timed.
func (l *lab) timed(key Key, work func() error) entrant {
	return entrant{name: key.Contestant, turn: func() error { return l.time(key, work) }}
}

// steps runs functions up to the first failure.
func steps(all ...func() error) error {
	for _, step := range all {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
