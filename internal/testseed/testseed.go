// Package testseed seeds the randomized tests. Their seeds are fixed, so that a run can be repeated,
// unless the variable FLEETGRAPH_TEST_SEED holds a number by which to vary them all.
package testseed

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
)

const variable = "FLEETGRAPH_TEST_SEED"

// Vary returns a test's own seed, plus the variable's number if there is one.
func Vary[T int | int64 | uint64](seed T) T {
	offset, err := strconv.ParseUint(cmp.Or(os.Getenv(variable), "0"), 10, 62)
	if err != nil {
		panic(fmt.Errorf("%s: %w", variable, err))
	}
	return seed + T(offset)
}

// Rapid seeds a package's tests that use pgregory.net/rapid. Call it from TestMain.
func Rapid() {
	if err := errors.Join(flag.Set("rapid.seed", strconv.Itoa(Vary(1))), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
}
