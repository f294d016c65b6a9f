package live

import (
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
)

// A feed keeps its latest rounds ready to send, within these bounds, and the
// very latest up to latestBytes.
const (
	keptRounds  = 64
	keptBytes   = 4 << 20
	latestBytes = 32 << 20
)

// feed is a change stream that its subscribers share.
//
// It tracks what each object of the list looks like under the operation's
// selection, and what was read to tell. So a change outside the selected
// fields sends nothing, and one behind a selected edge sends the object again.
type feed struct {
	*shared
	selection listing.Selection

	// These belong to the goroutine. The tracker is nil before the first round.
	tracker  *tracker
	plan     plan
	coverage view.Coverage
	// envelope is the fingerprint of a payload that holds only that coverage.
	envelope fingerprint
	// roundBytes is the size of the rounds.
	roundBytes int

	// rounds are the latest of the count so far, oldest first. The goroutine writes them under the lock.
	rounds []*round
	count  uint64
}

// round is the payloads from one moment to the next. It is immutable.
type round struct {
	frames []frame
	mark   listing.Cursor
	size   int
}

// advance is the feed's [roundFunc].
func (f *feed) advance(r *run, latest update, awaited *awaitedRound) error {
	v := f.op.newView(f.ctx, latest.snapshot) // The list outlasts a turn.
	list := f.selection.In(v)
	at := moment{latest.snapshot, list.Cursor(), list.Coverage()}
	now := plan{shape: setOf(v.Topics()), ranges: setOf(list.Topics()), aliases: list.Aliases()}

	u := &updater{feed: f, run: r, list: list, latest: latest}
	first := f.tracker == nil
	if first {
		f.tracker = newTracker()
	} else {
		u.changes = &changeSet{}
	}
	if err := u.apply(rescans(f.plan, now, latest.news)); err != nil {
		return err
	}
	f.rewatch(latest.snapshot, now)
	f.noteDemands(v)
	covered := f.coverageChanged(r, at, first)
	if !first && (covered || u.changes.count() > 0) {
		if err := f.publish(r, at, u.changes); err != nil {
			return err
		}
	}
	if awaited != nil {
		awaited.checkpoint = &checkpoint{moment: at, count: f.count, members: f.tracker.members()}
	}
	return f.hold(f.bytes())
}

func (f *feed) bytes() int { return f.tracker.bytes() + f.roundBytes }

// grow reports what the feed keeps during a round, with the round's own extra bytes, once that has grown by a step.
func (f *feed) grow(extra int) error {
	if bytes := f.bytes() + extra; bytes > f.held+holdStep {
		return f.hold(bytes)
	}
	return nil
}

// rewatch has the hub follow what this round read.
func (f *feed) rewatch(snapshot *cache.Snapshot, now plan) {
	interests := map[cache.Topic]interest{}
	for _, topic := range slices.Concat(f.tracker.takeChanged(), f.plan.shape.list(), f.plan.ranges.list()) {
		interests[topic] = none
		if f.tracker.readers[topic] != nil {
			interests[topic] = inTopic
		}
	}
	for topic := range now.shape {
		interests[topic] = inTopic
	}
	for topic := range now.ranges {
		interests[topic] = inRecords
	}
	f.plan = now
	f.hub.watch(f.watcher, snapshot, interests)
}

// noteDemands replaces the demands with those of the list's view and of the present entries.
func (f *feed) noteDemands(v *view.View) {
	demands := make(map[view.Demand]bool, len(f.tracker.demands))
	for demand, use := range f.tracker.demands {
		demands[demand] = use.awaited
	}
	for demand, awaited := range v.Demands() {
		demands[demand] = awaited
	}
	f.demands = demands
}

// coverageChanged reports whether the coverage changed in a way that the selection shows.
func (f *feed) coverageChanged(r *run, at moment, first bool) bool {
	if !first && slices.Equal(at.coverage.Gaps, f.coverage.Gaps) {
		return false
	}
	before := f.envelope
	f.coverage = at.coverage
	f.envelope = fingerprintOf(f.op.batch(r.ctx, at, Payload{}, nil, false).response)
	return f.envelope != before
}

// publish renders a round's payloads, and hands them to the subscribers.
func (f *feed) publish(r *run, at moment, changes *changeSet) error {
	next, payloads := &round{mark: at.mark}, changes.payloads(f.op, at)
	for {
		frame, more := payloads.next(r.ctx)
		next.frames, next.size = append(next.frames, frame), next.size+sizeOf(frame.response)
		if next.size > latestBytes && more || f.grow(deltaBytes*changes.count()+next.size) != nil {
			// Too much to keep: every subscriber falls behind, and catches up a payload at a time.
			f.setRounds(nil, 0)
			return nil //nolint:nilerr // A lack of memory here ends no stream.
		}
		if !more {
			break
		}
		if err := r.nextTurn(); err != nil {
			return err
		}
	}

	from, size := len(f.rounds), next.size
	for ; from > 0 && len(f.rounds)-from+1 < keptRounds && size+f.rounds[from-1].size <= keptBytes; from-- {
		size += f.rounds[from-1].size
	}
	f.setRounds(append(slices.Clone(f.rounds[from:]), next), size)
	return nil
}

// setRounds counts one more round, and sets those that are kept.
func (f *feed) setRounds(rounds []*round, size int) {
	f.roundBytes = size
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rounds, f.count = rounds, f.count+1
	f.announce()
}
