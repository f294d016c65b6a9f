package fleet

import (
	"context"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
)

// historyInterval is far shorter than the interval between usage polls, so that the history misses none.
const historyInterval = 250 * time.Millisecond

// HistoryRecorder computes the usage history from successive snapshots.
type HistoryRecorder interface {
	// Record returns the history up to a snapshot. It returns the same value as before if nothing has changed.
	Record(snapshot *cache.Snapshot, now time.Time) cache.History
	// Changed receives when Record would return a new history even for the same snapshot and time.
	Changed() <-chan struct{}
}

// RecordHistory commits a recorder's history to the cache, so that every later snapshot has one. The
// function that it returns commits each new version until its context ends.
//
// It follows snapshots and not the usage polls, because a replica that follows a cluster through Redis does not poll it.
func (f *Fleet) RecordHistory(recorder HistoryRecorder) (run func(context.Context)) {
	commit := func() {
		snapshot := f.store.Snapshot()
		if history := recorder.Record(snapshot, time.Now()); history != snapshot.History {
			f.store.SetHistory(history)
		}
	}
	commit()
	return func(ctx context.Context) {
		ticker := time.NewTicker(historyInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			case <-recorder.Changed():
			}
			commit()
		}
	}
}
