package logs

import (
	"context"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/async"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

const (
	// queueSize is how many lines wait for a subscriber before the readers do.
	queueSize = 128
	// A batch is sent when it is this old or this large.
	batchTime    = 50 * time.Millisecond
	batchEntries = 500
	batchBytes   = 256 << 10
)

// EventType says what happened to the stream of one container's log.
type EventType string

// The types of event.
const (
	Started EventType = "STARTED"
	Ended   EventType = "ENDED"
	Failed  EventType = "FAILED"
	// Lost means that some lines are no longer available.
	Lost EventType = "LOST"
)

// Event reports a change in the state of one container's log.
type Event struct {
	Type               EventType
	PodName, Container string
	Message            *string
}

// Batch is one payload of a log stream. Its events come after its lines.
type Batch struct {
	Lines  []*Line
	Events []*Event
	// Omitted counts the containers that wait for one of the limited streams.
	Omitted  int
	Coverage view.Coverage
}

// entry holds a line or an event.
type entry struct {
	line  *Line
	event *Event
}

// status is the state of a whole subscription.
type status struct {
	omitted  int
	coverage view.Coverage
	// complete means that nothing more will be queued.
	complete bool
	err      error
}

// batcher passes entries from many readers to one subscriber. When it is full
// the readers wait, and so the rest of the log stays on the node.
type batcher struct {
	done    <-chan struct{}
	queue   chan entry
	current *atomic.Pointer[status]
	changed async.Signal

	// Only next uses these: a line that it took too early, and the status that it last sent.
	held *Line
	sent *status
}

func newBatcher(ctx context.Context) batcher {
	return batcher{done: ctx.Done(), queue: make(chan entry, queueSize), current: new(atomic.Pointer[status]), changed: async.NewSignal()}
}

func (b *batcher) send(e entry) {
	select {
	case b.queue <- e:
	case <-b.done:
	}
}

// report never waits: only the latest status matters.
func (b *batcher) report(s status) {
	b.current.Store(&s)
	b.changed.Send()
}

// next waits for lines, events or a new status. The first batch needs none of them.
func (b *batcher) next() (*Batch, error) {
	for {
		batch := &Batch{}
		switch s := b.current.Load(); {
		case s == nil:
			if !b.await(nil, batch) {
				return nil, io.EOF
			}
			continue
		case s.err != nil:
			return nil, s.err
		case b.held != nil || b.sent == nil || s.omitted != b.sent.omitted || !slices.Equal(s.coverage.Gaps, b.sent.coverage.Gaps):
		case s.complete && len(b.queue) == 0, !b.await(b.queue, batch):
			return nil, io.EOF
		case len(batch.Lines)+len(batch.Events) == 0:
			continue
		}
		b.fill(batch)
		b.sent = b.current.Load()
		batch.Omitted, batch.Coverage = b.sent.omitted, b.sent.coverage
		return batch, nil
	}
}

// await waits for an entry or a report, and returns false once the subscription has ended.
func (b *batcher) await(queue <-chan entry, batch *Batch) bool {
	select {
	case e := <-queue:
		b.add(batch, e)
	case <-b.changed:
	case <-b.done:
		return false
	}
	return true
}

func (b *batcher) fill(batch *Batch) {
	if b.held != nil {
		batch.Lines, b.held = append(batch.Lines, b.held), nil
	}
	timeout := time.After(batchTime)
	for size := 0; b.held == nil && size < batchBytes && len(batch.Lines)+len(batch.Events) < batchEntries; {
		select {
		case e := <-b.queue:
			b.add(batch, e)
			if e.line != nil {
				size += len(e.line.Text)
			}
		case <-timeout:
			return
		}
	}
}

func (b *batcher) add(batch *Batch, e entry) {
	switch {
	case e.event != nil:
		batch.Events = append(batch.Events, e.event)
	case len(batch.Events) > 0:
		b.held = e.line // It belongs after the events, and so in the next batch.
	default:
		batch.Lines = append(batch.Lines, e.line)
	}
}
