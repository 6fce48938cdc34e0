// Package bisect decides where a search for the first failing checkpoint goes next.
// It runs nothing and keeps nothing: each decision comes from all the runs so far.
package bisect

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// Present stands, among the numbers of checkpoints, for changes that none holds yet.
const Present = math.MaxInt

// State is one of the states among which a search chooses.
type State struct {
	Number int
	// Unusable says that the command cannot run in it, as when its files are gone.
	Unusable bool
}

// Rev returns the revision that names the state.
func (s State) Rev() string {
	if s.Number == Present {
		return ""
	}
	return strconv.Itoa(s.Number)
}

func (s State) String() string {
	if s.Number == Present {
		return "the present state"
	}
	return fmt.Sprint("checkpoint ", s.Number)
}

// Decision is the state to run the command in next, or the first that fails.
type Decision struct {
	State
	Found bool
	// Left counts the states that may still be the first to fail.
	Left int
}

type verdict int

const (
	untried verdict = iota
	passes
	fails
	skipped
)

// Decide takes the states from the good one to the bad one, oldest first.
//
// Neither end is taken on trust. The bad one is tried first. The good one is tried
// last, and only if no later state has passed.
func Decide(states []State, runs []api.BisectRun) (Decision, error) {
	if len(states) < 2 {
		return Decision{}, api.Errorf(api.ErrFailed, "nothing has changed between the good state and the bad one\n\"snapfs log\" shows what each checkpoint changed.")
	}
	verdicts := verdictsOf(states, runs)
	last := len(states) - 1
	bad := slices.Index(verdicts, fails)
	if bad < 0 {
		if verdicts[last] == untried {
			return Decision{State: states[last], Left: last}, nil
		}
		if verdicts[last] == passes {
			return Decision{}, api.Errorf(api.ErrFailed, "the command passes in %s\nName a revision at which it fails with --bad.", states[last])
		}
		bad = len(states) // The bad end was skipped, so a failure has yet to be seen.
	}
	if bad == 0 {
		return Decision{}, api.Errorf(api.ErrFailed, "the command fails in %s already\nName a revision at which it passes with --good.", states[0])
	}
	good := bad - 1
	for good > 0 && verdicts[good] != passes {
		good--
	}
	left := min(bad, last) - good
	if next, ok := middleOfUntried(verdicts, good, bad); ok {
		return Decision{State: states[next], Left: left}, nil
	}
	if verdicts[good] == untried {
		return Decision{State: states[good], Left: left}, nil
	}
	if bad > last {
		return Decision{}, api.Errorf(api.ErrFailed, "the command failed nowhere, and %s could not be tried\n%s", states[last], whySkipped)
	}
	first := good + 1
	if verdicts[good] == skipped {
		first = good
	}
	if first < bad {
		return Decision{}, api.Errorf(api.ErrFailed, "the first failure lies between %s and %s, of which only the last could be tried\n%s",
			states[first], states[bad], whySkipped)
	}
	return Decision{State: states[bad], Found: true, Left: 1}, nil
}

const whySkipped = "A state is skipped if the command exits with 125 there, if it lacks the working directory, or if gc gave up its files."

func verdictsOf(states []State, runs []api.BisectRun) []verdict {
	statuses := map[string]int{}
	for _, run := range runs {
		statuses[run.At] = run.ExitCode
	}
	verdicts := make([]verdict, len(states))
	for i, state := range states {
		switch status, tried := statuses[state.Rev()]; {
		case !tried && !state.Unusable:
		case !tried || status == api.ExitSkip:
			verdicts[i] = skipped
		case status == 0:
			verdicts[i] = passes
		default:
			verdicts[i] = fails
		}
	}
	return verdicts
}

// middleOfUntried returns the middle of the longest row of untried states between
// good and bad. Skipped states tend to have skipped neighbours, as while a build is
// broken, and this keeps away from them.
func middleOfUntried(verdicts []verdict, good, bad int) (index int, ok bool) {
	longest, length := 0, 0
	for i := good + 1; i < bad; i++ {
		if verdicts[i] != untried {
			length = 0
			continue
		}
		length++
		if length > longest {
			longest, index = length, i-length/2
		}
	}
	return index, longest > 0
}
