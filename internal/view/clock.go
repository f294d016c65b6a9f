package view

import (
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
)

// instantOf returns the time that an operation reads. A stream takes its
// snapshot's, since it reads one snapshot through many views, which must agree.
func instantOf(snapshot *cache.Snapshot, opts Options) time.Time {
	if opts.Live {
		return snapshot.Time
	}
	return time.Now()
}

// Now returns the operation's instant. A stream whose answer depends on it must call [View.ValidUntil].
func (v *View) Now() time.Time { return v.now }

// ValidUntil notes that what was read may change after this time, even if no object does.
func (v *View) ValidUntil(until time.Time) {
	if !v.opts.Live {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.expiry.IsZero() && !until.Before(v.expiry) {
		return
	}
	if v.topics == nil {
		v.topics = map[cache.Topic]struct{}{}
	}
	// Only the earliest time matters, as the reader then reads everything again.
	delete(v.topics, cache.ClockTopic(v.expiry.Add(time.Second)))
	v.topics[cache.ClockTopic(until.Add(time.Second))] = struct{}{}
	v.expiry = until
}
