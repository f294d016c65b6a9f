package live

import (
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// A feed keeps its latest rounds ready to send, within these bounds, and the
// very latest whatever its size.
const (
	keptRounds = 64
	keptBytes  = 4 << 20
)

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
	// failed, once set, ends the stream of every subscriber.
	failed error
}

// round is the payloads from one moment to the next. It is immutable.
type round struct {
	frames []frame
	mark   view.Mark
	size   int
}

// advance brings the feed up to the latest snapshot, and returns its list and moment there.
func (f *feed) advance() (*view.List, moment) {
	snapshot, news := f.hub.take(f.watcher)
	v := f.op.newView(snapshot)
	list := f.selection.In(v)
	at := moment{snapshot, list.Mark(), list.Coverage()}
	if f.failed != nil {
		return list, at
	}

	first := f.tracker.entries == nil
	changes, err := f.update(list, at, news)
	if err != nil {
		f.failed = err
		f.announce()
		return list, at
	}
	f.noteDemands(v)
	f.rewatch(snapshot, v.Topics(), list.Topics())
	if covered := f.coverageChanged(at, first); !first && (covered || !changes.empty()) {
		f.publish(at, changes)
	}
	return list, at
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
func (f *feed) coverageChanged(at moment, first bool) bool {
	if !first && slices.Equal(at.coverage.Gaps, f.coverage.Gaps) {
		return false
	}
	before := f.envelope
	f.coverage = at.coverage
	f.envelope = fingerprintOf(f.op.batch(f.ctx, at, Payload{}, nil, false).response)
	return f.envelope != before
}

func (f *feed) publish(at moment, changes *changeSet) {
	r := &round{mark: at.mark}
	batches := changes.batches()
	for i, deltas := range batches {
		frame := f.op.batch(f.ctx, at, Payload{Synced: true}, deltas, i == len(batches)-1)
		r.frames, r.size = append(r.frames, frame), r.size+len(frame.response.Data)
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
