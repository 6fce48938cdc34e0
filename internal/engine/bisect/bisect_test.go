package bisect

import (
	"math/rand/v2"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// search runs a whole search among the checkpoints from 0 to last.
func search(t *testing.T, last int, status func(number int) int) (first, runs int, err error) {
	states := make([]State, last+1)
	for i := range states {
		states[i].Number = i
	}
	var done []api.BisectRun
	tried := map[int]bool{}
	for {
		d, err := Decide(states, done)
		if err != nil || d.Found {
			return d.Number, len(done), err
		}
		if tried[d.Number] {
			t.Fatalf("checkpoint %d is tried twice", d.Number)
		}
		tried[d.Number] = true
		done = append(done, api.BisectRun{At: d.Rev(), ExitCode: status(d.Number)})
	}
}

func failingFrom(broken int) func(int) int {
	return func(number int) int { return min(1, max(0, number-broken+1)) }
}

func TestEachOfAThousandIsFoundInTwelveRuns(t *testing.T) {
	for broken := 1; broken <= 1000; broken++ {
		if first, runs, err := search(t, 1000, failingFrom(broken)); first != broken || runs > 12 || err != nil {
			t.Fatalf("broken from %d: found %d in %d runs: %v", broken, first, runs, err)
		}
	}
}

// An answer is given exactly if the first failure and the state before it can both be tried.
func TestSkipsNeverLeadToAWrongAnswer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		last := 1 + random.IntN(12)
		broken, skips := random.IntN(last+2), random.Uint64()&random.Uint64()
		skipped := func(number int) bool { return skips>>number&1 == 1 }
		first, _, err := search(t, last, func(number int) int {
			if skipped(number) {
				return api.ExitSkip
			}
			return failingFrom(broken)(number)
		})
		knowable := broken > 0 && broken <= last && !skipped(broken) && !skipped(broken-1)
		if knowable != (err == nil) || knowable && first != broken {
			t.Fatalf("up to %d, broken from %d, skips %b: found %d: %v", last, broken, skips, first, err)
		}
	}
}
