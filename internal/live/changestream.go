package live

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
)

// A change stream keeps its latest batches ready to send within these limits, and the very latest up to latestBytes.
const (
	keptBatches = 64
	keptBytes   = 4 << 20
	latestBytes = 32 << 20
)

// changeStream is the execution of a list's subscription.
//
// For each object in the list it tracks a fingerprint of the selected fields, and the topics read
// to resolve them. So a change to other fields sends nothing, and one behind a selected edge sends the object again.
type changeStream struct {
	*execution
	selection listing.Selection

	// These belong to the execution's goroutine. The tracker is nil before the first refresh.
	tracker  *tracker
	plan     plan
	coverage view.Coverage
	// envelope is the fingerprint of a payload that holds only that coverage.
	envelope fingerprint
	// batchBytes is the size of the batches.
	batchBytes int

	// batches are the latest of the count published so far, oldest first. The goroutine writes them under the lock.
	batches []*batch
	count   uint64
}

// batch is the payloads of one refresh. It is immutable.
type batch struct {
	frames []frame
	cursor listing.Cursor
	size   int
}

// refresh implements [refreshFunc].
func (s *changeStream) refresh(t *task, latest update, request *syncRequest) error {
	v := s.op.newView(s.ctx, latest.snapshot) // The list outlasts a time slice.
	list := s.selection.In(v)
	cursor, planned := list.Cursor(), list.Coverage()
	now := plan{inputs: sets.New(v.Topics()...), ranges: sets.New(list.Topics()...), aliases: list.Aliases()}

	u := &updater{changeStream: s, task: t, list: list, latest: latest}
	first := s.tracker == nil
	if first {
		s.tracker = newTracker()
	} else {
		u.changes = &changeSet{}
	}
	if err := u.apply(rescans(s.plan, now, latest.invalidation)); err != nil {
		return err
	}
	at := listState{latest.snapshot, cursor, view.CoverageOf(planned.Gaps, s.tracker.gaps())}
	s.updateTopics(latest.snapshot, now)
	s.updateDemands(v)
	covered := s.coverageChanged(t, at, first)
	if !first && (covered || u.changes.count() > 0) {
		if err := s.publish(t, at, u.changes); err != nil {
			return err
		}
	}
	if request != nil {
		request.checkpoint = &checkpoint{listState: at, count: s.count, objects: s.tracker.entryList()}
	}
	return s.reserve(s.bytes())
}

func (s *changeStream) bytes() int { return s.tracker.bytes() + s.batchBytes }

// reserveGrowth updates the reservation during a refresh, which needs extra bytes, once it is a step too small.
func (s *changeStream) reserveGrowth(extra int) error {
	if bytes := s.bytes() + extra; bytes > s.reserved+reserveStep {
		return s.reserve(bytes)
	}
	return nil
}

// updateTopics makes the watcher follow the topics that this refresh read.
func (s *changeStream) updateTopics(snapshot *cache.Snapshot, now plan) {
	interests := map[cache.Topic]interest{}
	for _, topic := range slices.Concat(s.tracker.takeChanged(), s.plan.inputs.UnsortedList(), s.plan.ranges.UnsortedList()) {
		interests[topic] = noInterest
		if s.tracker.readers[topic] != nil {
			interests[topic] = topicInterest
		}
	}
	for topic := range now.inputs {
		interests[topic] = topicInterest
	}
	for topic := range now.ranges {
		interests[topic] = recordInterest
	}
	s.plan = now
	s.hub.watch(s.watcher, snapshot, interests)
}

// updateDemands replaces the demands with those of the list's view and of the present entries.
func (s *changeStream) updateDemands(v *view.View) {
	demands := make(map[view.Demand]bool, len(s.tracker.demands))
	for demand, use := range s.tracker.demands {
		demands[demand] = use.awaited
	}
	for demand, awaited := range v.Demands() {
		demands[demand] = awaited
	}
	s.demands = demands
}

// coverageChanged reports whether the coverage changed in a way that the selection shows.
func (s *changeStream) coverageChanged(t *task, at listState, first bool) bool {
	if !first && slices.Equal(at.coverage.Gaps, s.coverage.Gaps) {
		return false
	}
	before := s.envelope
	s.coverage = at.coverage
	s.envelope = fingerprintOf(s.op.renderAt(t.ctx, at, Payload{}, nil, false).response)
	return s.envelope != before
}

// publish renders the payloads of a refresh, and makes them available to the subscribers.
func (s *changeStream) publish(t *task, at listState, changes *changeSet) error {
	next, payloads := &batch{cursor: at.cursor}, changes.payloads(s.op, at)
	for {
		frame, more := payloads.next(t.ctx)
		next.frames, next.size = append(next.frames, frame), next.size+sizeOf(frame.response)
		if next.size > latestBytes && more || s.reserveGrowth(deltaBytes*changes.count()+next.size) != nil {
			// Too much to keep: every subscriber falls behind, and catches up a payload at a time.
			s.setBatches(nil, 0)
			return nil //nolint:nilerr // A lack of memory here ends no stream.
		}
		if !more {
			break
		}
		if err := t.yield(); err != nil {
			return err
		}
	}

	from, size := len(s.batches), next.size
	for ; from > 0 && len(s.batches)-from+1 < keptBatches && size+s.batches[from-1].size <= keptBytes; from-- {
		size += s.batches[from-1].size
	}
	s.setBatches(append(slices.Clone(s.batches[from:]), next), size)
	return nil
}

// setBatches counts one more batch, and sets those that are kept.
func (s *changeStream) setBatches(batches []*batch, size int) {
	s.batchBytes = size
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batches, s.count = batches, s.count+1
	s.broadcast()
}
