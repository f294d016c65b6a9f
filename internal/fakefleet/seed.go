package fakefleet

import (
	"errors"
	"flag"
)

// Seed fixes the seed of a package's property tests; call it from TestMain.
// Passing -rapid.seed=0 then picks a random one.
func Seed() {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
}
