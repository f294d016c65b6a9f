package live

import (
	"context"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
)

// maxClockStep is the furthest that the clock is followed second by second.
const maxClockStep = time.Minute

// keepTime has the store publish a snapshot at the start of every second, until ctx ends.
func (h *Hub) keepTime(ctx context.Context) {
	for {
		h.store.Tick()
		select {
		case <-time.After(time.Until(time.Now().Truncate(time.Second).Add(time.Second))):
		case <-ctx.Done():
			return
		}
	}
}

// secondsBetween visits the topics of the seconds that began between two
// snapshots. It reports false if the clock has jumped.
func secondsBetween(from, to *cache.Snapshot, visit func(cache.Topic, string, cache.Change)) bool {
	first, last := from.Time.Truncate(time.Second), to.Time.Truncate(time.Second)
	if last.Before(first) || last.Sub(first) > maxClockStep {
		return false
	}
	for second := first.Add(time.Second); !second.After(last); second = second.Add(time.Second) {
		visit(cache.ClockTopic(second), "", cache.Change{Subject: cache.SamplesChanged})
	}
	return true
}
