package testenv

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
)

// EachSeed runs a property test with as many seeds as $SNAPFS_TEST_SEEDS says, or
// else with the first few.
func EachSeed(t *testing.T, few int, test func(t *testing.T, rng *rand.Rand)) {
	t.Helper()
	if asked := os.Getenv("SNAPFS_TEST_SEEDS"); asked != "" {
		var err error
		if few, err = strconv.Atoi(asked); err != nil {
			t.Fatalf("$SNAPFS_TEST_SEEDS must be a number: %v", err)
		}
	}
	for seed := range few {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			test(t, rand.New(rand.NewPCG(uint64(seed), 0)))
		})
	}
}
