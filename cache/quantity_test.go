package cache_test

import (
	"fmt"
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/fleetgraph/fleetgraph/cache"
)

func TestQuantityUnits(t *testing.T) {
	for text, want := range map[string]float64{
		"0": 0, "-1": 0, "1n": 1e-9, "750u": 0.00075, "100m": 0.1, "250e6": 2.5e8, "1G": 1e9, "1.5Gi": 1610612736,
		"16Gi": 17179869184, "9223372036": 9223372036, "9223372037.5": 9223372037.5, "7Ei": 7 << 60, "1e30": math.MaxInt64,
	} {
		if got := quantity(text).Float(); got != want {
			t.Errorf("%s = %v, want %v", text, got, want)
		}
	}
}

func TestQuantitySumsAgreeWithRationals(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sum cache.Quantity
		var parts []cache.Quantity
		exact := new(big.Rat)
		for range rapid.IntRange(1, 20).Draw(t, "parts") {
			units := rapid.Int64Range(0, math.MaxInt64-1).Draw(t, "units")
			billionths := rapid.Int64Range(0, 999_999_999).Draw(t, "billionths")
			part := quantity(fmt.Sprintf("%d.%09d", units, billionths))
			if rest := part.Sub(quantity(fmt.Sprint(units))); rest != quantity(fmt.Sprint(billionths, "n")) {
				t.Fatalf("%d.%09d has the fraction %v", units, billionths, rest.Float())
			}
			sum, parts = sum.Add(part), append(parts, part)
			exact.Add(exact, big.NewRat(units, 1)).Add(exact, big.NewRat(billionths, 1e9))
			if want, _ := exact.Float64(); math.Abs(sum.Float()-want) > want*1e-15 {
				t.Fatalf("the sum is %v, want %v", sum.Float(), want)
			}
		}
		for _, part := range rapid.Permutation(parts).Draw(t, "order") {
			sum = sum.Sub(part)
		}
		if sum != (cache.Quantity{}) {
			t.Fatalf("%v is left after taking every part out", sum.Float())
		}
	})
}
