package columns_test

import (
	"math/bits"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/fleetgraph/fleetgraph/internal/columns"
)

func rowsOf(bits uint64) (rows columns.Rows) {
	for i := range 64 {
		if bits>>i&1 == 1 {
			rows.Add(i, i+1)
		}
	}
	return rows
}

func TestRowsAgreeWithBitSets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.Uint64().Draw(t, "a"), rapid.Uint64().Draw(t, "b")
		require.Equal(t, rowsOf(a|b), rowsOf(a).Union(rowsOf(b)))
		require.Equal(t, rowsOf(a&b), rowsOf(a).Intersect(rowsOf(b)))
		require.Equal(t, rowsOf(a&^b), rowsOf(a).Minus(rowsOf(b)))
		require.Equal(t, bits.OnesCount64(a), rowsOf(a).Count())
		for i := range 64 {
			require.Equal(t, a>>i&1 == 1, rowsOf(a).Has(i))
		}
	})
}
