package executor

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/internal/testseed"
)

// countingMeter adds up the output that it is told of.
type countingMeter struct {
	unmetered
	written int
}

func (m *countingMeter) AddOutput(bytes int) { m.written += bytes }

func TestSegmentsHoldWhatOneBufferWould(t *testing.T) {
	for seed := range uint64(100) {
		random, meter := rand.New(rand.NewPCG(testseed.Vary(seed), 0)), &countingMeter{}
		r := &output{meter: meter}
		var want []byte
		for i := range byte(20) {
			text := bytes.Repeat([]byte{i}, random.IntN([]int{10, segmentBytes, 3 * segmentBytes}[random.IntN(3)]))
			switch random.IntN(5) {
			case 0:
				start := random.IntN(len(want) + 1)
				want = append(want[:start], "null"...)
				r.null(start)
			case 1, 2:
				want = append(want, text...)
				meter.AddOutput(len(text))
				r.appendReported(text)
			default:
				want, r.out = append(want, text...), append(r.out, text...)
				r.report()
				r.flush()
			}
			require.Equal(t, len(want), r.size())
		}
		require.True(t, bytes.Equal(want, r.join(nil)), "seed %d", seed)
		require.GreaterOrEqual(t, meter.written, len(want))
	}
}
