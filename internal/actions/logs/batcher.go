package logs

import (
	"context"
	"io"
	"slices"
	"sync/atomic"
	"time"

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
	// Lost means that some lines can no longer be had.
	Lost EventType = "LOST"
)

// Event is news of one container's log.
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

// status is how a whole subscription stands.
type status struct {
	omitted  int
	coverage view.Coverage
	// complete means that nothing more will be queued.
	complete bool
	err      error
}

// outbox passes entries from many readers to one subscriber. When it is full
// the readers wait, and so the rest of the log stays on the node.
type outbox struct {
	done    <-chan struct{}
	queue   chan entry
	current *atomic.Pointer[status]
	changed chan struct{}

	// Only next uses these: a line that it took too early, and the status that it last sent.
	held *Line
	sent *status
}

func newOutbox(ctx context.Context) outbox {
	return outbox{done: ctx.Done(), queue: make(chan entry, queueSize), current: new(atomic.Pointer[status]), changed: make(chan struct{}, 1)}
}

func (o *outbox) send(e entry) {
	select {
	case o.queue <- e:
	case <-o.done:
	}
}

// report never waits: only the latest status matters.
func (o *outbox) report(s status) {
	o.current.Store(&s)
	select {
	case o.changed <- struct{}{}:
	default:
	}
}

// next waits for lines, events or a new status. The first batch needs none of them.
func (o *outbox) next() (*Batch, error) {
	for {
		batch := &Batch{}
		switch s := o.current.Load(); {
		case s == nil:
			if !o.await(nil, batch) {
				return nil, io.EOF
			}
			continue
		case s.err != nil:
			return nil, s.err
		case o.held != nil || o.sent == nil || s.omitted != o.sent.omitted || !slices.Equal(s.coverage.Gaps, o.sent.coverage.Gaps):
		case s.complete && len(o.queue) == 0, !o.await(o.queue, batch):
			return nil, io.EOF
		case len(batch.Lines)+len(batch.Events) == 0:
			continue
		}
		o.fill(batch)
		o.sent = o.current.Load()
		batch.Omitted, batch.Coverage = o.sent.omitted, o.sent.coverage
		return batch, nil
	}
}

// await waits for an entry or a report, and returns false once the subscription has ended.
func (o *outbox) await(queue <-chan entry, batch *Batch) bool {
	select {
	case e := <-queue:
		o.add(batch, e)
	case <-o.changed:
	case <-o.done:
		return false
	}
	return true
}

func (o *outbox) fill(batch *Batch) {
	if o.held != nil {
		batch.Lines, o.held = append(batch.Lines, o.held), nil
	}
	timeout := time.After(batchTime)
	for size := 0; o.held == nil && size < batchBytes && len(batch.Lines)+len(batch.Events) < batchEntries; {
		select {
		case e := <-o.queue:
			if o.add(batch, e); e.line != nil {
				size += len(e.line.Text)
			}
		case <-timeout:
			return
		}
	}
}

func (o *outbox) add(batch *Batch, e entry) {
	switch {
	case e.event != nil:
		batch.Events = append(batch.Events, e.event)
	case len(batch.Events) > 0:
		o.held = e.line // It belongs after the events, and so in the next batch.
	default:
		batch.Lines = append(batch.Lines, e.line)
	}
}
