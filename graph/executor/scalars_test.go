package executor

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/graph/fields"
)

func FuzzScalarsAreTheMarshalers(f *testing.F) {
	numbers := []float64{0, math.Copysign(0, -1), 0.07, -1.5, 1 << 30, 1e-6, 9.99e-7, 1e-9, 1e21, 9.99e20, -1e21, math.MaxFloat64, math.SmallestNonzeroFloat64}
	for c := range 256 {
		f.Add("a"+string([]byte{byte(c)})+"z", numbers[c%len(numbers)], int64(c-100)<<(c%56))
	}
	f.Add("é\u2028😀", 1.0, int64(math.MinInt64))
	f.Fuzz(func(t *testing.T, text string, number float64, whole int64) {
		same := func(want graphql.Marshaler, value fields.Value) {
			t.Helper()
			r := &run{output: output{meter: unmetered{}, out: []byte("[")}}
			require.True(t, r.value(nil, nil, value))
			require.Equal(t, strings.TrimSuffix(string(appendMarshaled([]byte("["), want)), "\n"), string(r.out))
		}
		same(graphql.MarshalString(text), fields.String(text))
		same(graphql.MarshalInt64(whole), fields.Int(whole))
		at := time.Unix(0, whole).In(time.FixedZone("", len(text)%3*1800))
		same(graphql.MarshalTime(at), fields.Time(&at))
		for _, entries := range []map[string]string{{}, {text: "v", "m": "", "b": "w"}, {"k": text}} {
			same(graphql.MarshalAny(entries), fields.StringMap(entries))
		}
		if math.IsNaN(number) || math.IsInf(number, 0) {
			require.Panics(t, func() { appendFloat(nil, number) })
		} else {
			same(graphql.MarshalAny(number), fields.Float(number))
		}
	})
}
