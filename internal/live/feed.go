package live

import (
	"context"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// A feed keeps its latest rounds ready to send, within these bounds, and the
// very latest up to latestBytes.
const (
	keptRounds  = 64
	keptBytes   = 4 << 20
	latestBytes = 32 << 20
)

// About what a stream keeps for an object that it follows, for a topic, and for an error.
const entryBytes, topicBytes, errorBytes = 300, 500, 500

// feed is a change stream that its subscribers share. Its lock guards it.
//
// It tracks what each object of the list looks like under the operation's
// selection, and what was read to tell. So a change outside the selected
// fields sends nothing, and one behind a selected edge sends the object again.
type feed struct {
	*shared
	selection view.Selection
	tracker   tracker

	// shape holds the topics that decide which ranges the list has, and
	// ranges those of the ranges themselves.
	shape, ranges topicSet
	coverage      view.Coverage
	// envelope is the fingerprint of a payload that holds only that coverage.
	envelope fingerprint

	// rounds are the latest of the count so far, oldest first.
	rounds []*round
	count  uint64
}

// round is the payloads from one moment to the next. It is immutable.
type round struct {
	frames []frame
	mark   view.Mark
	size   int
}

// advance brings the feed up to the latest snapshot, and returns its list and moment there.
func (f *feed) advance(ctx context.Context) (*view.List, moment, error) {
	snapshot, news := f.hub.take(f.watcher)
	v := f.op.newView(ctx, snapshot)
	list := f.selection.In(v)
	at := moment{snapshot, list.Mark(), list.Coverage()}

	first := f.tracker.entries == nil
	changes, err := f.update(ctx, list, at, news)
	if err != nil {
		return nil, at, err
	}
	f.noteDemands(v)
	f.rewatch(snapshot, v.Topics(), list.Topics())
	if covered := f.coverageChanged(ctx, at, first); !first && (covered || !changes.empty()) {
		f.publish(ctx, at, changes)
	}
	size := entryBytes*len(f.tracker.entries) + topicBytes*len(f.tracker.readers)
	for _, r := range f.rounds {
		size += r.size
	}
	return list, at, f.hold(size)
}

// rewatch has the hub follow what this round read.
func (f *feed) rewatch(snapshot *cache.Snapshot, shape, ranges []cache.Topic) {
	interests := map[cache.Topic]interest{}
	for _, topic := range slices.Concat(f.tracker.takeChanged(), f.shape.list(), f.ranges.list()) {
		interests[topic] = none
		if f.tracker.reads(topic) {
			interests[topic] = inTopic
		}
	}
	for _, topic := range shape {
		interests[topic] = inTopic
	}
	for _, topic := range ranges {
		interests[topic] = inRecords
	}
	f.shape, f.ranges = setOf(shape), setOf(ranges)
	f.hub.watch(f.watcher, snapshot, interests)
}

func (f *feed) noteDemands(v *view.View) {
	for demand, awaited := range v.Demands() {
		f.demands[demand] = awaited
	}
}

// coverageChanged reports whether the coverage changed in a way that the selection shows.
func (f *feed) coverageChanged(ctx context.Context, at moment, first bool) bool {
	if !first && slices.Equal(at.coverage.Gaps, f.coverage.Gaps) {
		return false
	}
	before := f.envelope
	f.coverage = at.coverage
	f.envelope = fingerprintOf(f.op.batch(ctx, at, Payload{}, nil, false).response)
	return f.envelope != before
}

func (f *feed) publish(ctx context.Context, at moment, changes *changeSet) {
	r := &round{mark: at.mark}
	batches := changes.batches()
	for i, deltas := range batches {
		frame := f.op.batch(ctx, at, Payload{Synced: true}, deltas, i == len(batches)-1)
		r.frames, r.size = append(r.frames, frame), r.size+len(frame.response.Data)
		if frame.final {
			break
		}
		if r.size > latestBytes {
			// Too much to keep: every subscriber falls behind, and catches up a payload at a time.
			f.rounds, f.count = nil, f.count+1
			f.announce()
			return
		}
	}
	f.rounds, f.count = append(f.rounds, r), f.count+1

	keep, size := 1, r.size
	for ; keep < min(len(f.rounds), keptRounds); keep++ {
		if size += f.rounds[len(f.rounds)-1-keep].size; size > keptBytes {
			break
		}
	}
	f.rounds = slices.Delete(f.rounds, 0, len(f.rounds)-keep)
	f.announce()
}
