package logs

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/internal/actions/remote"
)

const (
	// The pause before another request doubles from the first to the longest.
	firstPause, longestPause = 500 * time.Millisecond, 10 * time.Second
	// drainIdle is how long a request may stay silent once its run or its pod is over.
	drainIdle = 2 * time.Second
	// drainTime is how long a request may go on at all once its pod has left.
	drainTime = 30 * time.Second
)

// errDrained ends a request that had nothing more to give.
var errDrained = errors.New("drained")

// run is the latest of a container's runs, as its pod's status has it.
type run struct {
	number  int32
	running bool
	// oldest is the earliest run whose log the node still serves.
	oldest int32
}

func runOf(s corev1.ContainerStatus) (r run, started bool) {
	r = run{number: s.RestartCount, running: s.State.Running != nil, oldest: s.RestartCount}
	current, previous := r.running || s.State.Terminated != nil, s.LastTerminationState.Terminated != nil
	// While a container waits to restart, its current and its previous log are the same.
	if current && previous {
		r.oldest--
	}
	return r, current || previous
}

// state is a run for as long as it is the latest.
type state struct {
	run
	holds     context.Context
	supersede context.CancelFunc
}

// container reads one container's log over all its runs.
type container struct {
	merger *merger
	pod    *followedPod
	name   string
	latest atomic.Pointer[state]

	// The merger's lock guards these. finished is the state in which all had been read.
	reading  bool
	finished *state

	// The rest belongs to the goroutine that reads.
	at position
	// tail applies until a request has succeeded.
	tail *int
	// first is the earliest run that the subscriber asked for, and unread the earliest not read to its end.
	first, unread int32
	// open is the run of which the subscriber was last told that it started, until it ends or fails.
	open    *run
	failure string
	// unreadable is the last state in which the node said that it cannot read the log.
	unreadable *state
}

func (c *container) set(r run) {
	old := c.latest.Load()
	if old != nil && old.run == r {
		return
	}
	next := &state{run: r}
	next.holds, next.supersede = context.WithCancel(c.pod.present)
	if c.latest.Store(next); old != nil {
		old.supersede()
	}
}

// follow reads until the container has stopped and its log is read, or its pod
// has left. It returns the state in which that was so.
func (c *container) follow() *state {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		s, before := c.latest.Load(), c.at
		err := c.catchUp(s)
		if err == nil {
			err = c.readCurrent(s)
		}
		left := c.pod.present.Err() != nil
		if c.unread > s.number && (left || isNodeError(err) || apierrors.IsNotFound(err) || apierrors.IsBadRequest(err)) {
			err = nil // The log was read to its end, and has been removed since.
		}
		switch {
		case err == nil && (left || !s.running):
			c.end()
			return s
		case err != nil && left:
			c.tell(Lost, "the pod went away before its log was read to the end")
			c.end()
			return s
		case isNodeError(err) && !s.running:
			// The log of a container that has stopped was removed with it, and will not come back.
			c.fail(explain(c.pod.cluster, err).Error())
			c.unread = s.number + 1
			c.end()
			return s
		case err != nil:
			c.fail(explain(c.pod.cluster, err).Error())
		}
		if c.at != before {
			pause = firstPause
		}
		// A log also ends when a proxy tires of it, so only the status says that the run has.
		interrupted := s.holds.Done()
		if remote.RetryAfter(err) > 0 {
			interrupted = c.pod.present.Done() // A new run does not shorten the wait that the server asked for.
		}
		select {
		case <-interrupted:
		case <-time.After(max(pause, remote.RetryAfter(err))):
		}
		if c.pod.present.Err() != nil && err == nil {
			c.end()
			return s
		}
	}
}

// catchUp reads what is left of the run before the current one. Having read
// anything, it asks whatever the status says: the node may know of a restart first.
func (c *container) catchUp(s *state) error {
	if c.pod.present.Err() != nil {
		return c.pod.present.Err()
	}
	if s.oldest > c.unread {
		c.tell(Lost, fmt.Sprintf("the container restarted, and its node no longer has the log from before restart %d", s.oldest))
		c.unread = s.oldest
	}
	if c.at.ties > 0 || s.oldest < s.number && s.oldest >= c.first {
		err := c.request(c.pod.present, corev1.PodLogOptions{Previous: true}, nil, func(line *Line) {
			// Without a time, nothing tells whether the line has been sent already.
			if line.Time != nil {
				if c.open == nil {
					c.start(run{number: s.oldest})
				}
				c.deliver(line)
			}
		})
		switch {
		case isNodeError(err) && c.unread < s.number:
			c.tell(Lost, explain(c.pod.cluster, err).Error())
			c.unread = s.number
		case err != nil && !isNodeError(err) && !apierrors.IsBadRequest(err):
			return err
		}
	}
	if c.open != nil && c.open.number != s.number {
		c.end()
	}
	return nil
}

func (c *container) readCurrent(s *state) error {
	if c.tail != nil && *c.tail == 0 {
		// The last line marks the place to go on from, by the node's own clock.
		if err := c.request(c.pod.present, corev1.PodLogOptions{TailLines: new(int64(1))}, nil, c.at.advance); err != nil {
			return err
		}
		c.tail = nil
	}
	opts, wanted := corev1.PodLogOptions{Follow: s.running}, c.pod.present
	if s.running {
		wanted = s.holds
	}
	if c.tail != nil {
		opts.TailLines = new(int64(*c.tail))
	}
	tail, before := c.tail, c.at
	begin := sync.OnceFunc(func() {
		// A run that was read to its end is asked for again only to be sure.
		if c.open == nil && (s.running || s.number >= c.unread || c.failure != "") {
			c.start(s.run)
		}
		c.tail, c.failure, c.unread = nil, "", s.number
	})
	// The node answers 200 before it knows whether it has the log. That is taken for a start
	// only if the container may stay silent for long, and the node has not already failed on it.
	var opened func()
	if s.running && c.unreadable != s {
		opened = begin
	}
	err := c.request(wanted, opts, opened, func(line *Line) {
		begin()
		c.deliver(line)
	})
	switch {
	case err == nil:
		begin()
		c.unread, c.unreadable = s.number+1, nil
	case isNodeError(err):
		c.unreadable = s
		if c.at == before {
			c.tail = tail
		}
	}
	return err
}

// request passes on the lines after the container's position. Once wanted has
// ended, it takes silence for the end of the log.
func (c *container) request(wanted context.Context, opts corev1.PodLogOptions, opened func(), visit func(*Line)) (err error) {
	ctx, cancel := context.WithCancelCause(c.merger.ctx)
	// steps is odd while the wait is for the subscriber, and even while it is for the node.
	var steps atomic.Int64
	stop := context.AfterFunc(wanted, func() { c.drain(ctx, cancel, &steps) })
	defer func() {
		if stop(); errors.Is(context.Cause(ctx), errDrained) {
			err = nil
		}
		cancel(nil)
	}()

	resumed := c.at
	if resumed.ties > 0 {
		opts.SinceTime = new(metav1.NewTime(resumed.last))
	} else if since := c.merger.opts.SinceTime; since != nil {
		opts.SinceTime = new(metav1.NewTime(*since))
	}
	opts.Container = c.name
	body, err := c.merger.session.openLog(ctx, c.pod.podName, opts)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	if steps.Add(1); opened != nil {
		opened()
	}
	steps.Add(1)
	for line, err := range lines(body, c.pod.name, c.name) {
		if err != nil {
			return err
		}
		if steps.Add(1); !resumed.repeats(line) && !c.merger.opts.tooEarly(line) {
			visit(line)
		}
		steps.Add(1)
	}
	return nil
}

// drain cancels a request once it is silent. To do so at once would lose a
// container's last words, which a slow subscriber may not have reached.
func (c *container) drain(ctx context.Context, cancel context.CancelCauseFunc, steps *atomic.Int64) {
	for sinceLeft := time.Duration(0); sinceLeft < drainTime; {
		before := steps.Load()
		select {
		case <-ctx.Done():
			return
		case <-time.After(drainIdle):
		}
		if before%2 == 0 && steps.Load() == before {
			cancel(errDrained)
		}
		if c.pod.present.Err() != nil {
			sinceLeft += drainIdle
		}
	}
	cancel(nil)
}

func (c *container) deliver(line *Line) {
	c.at.advance(line)
	c.merger.send(entry{line: line})
}

func (c *container) start(r run) {
	c.open = &r
	c.tell(Started, "")
}

func (c *container) end() {
	if c.open != nil || c.failure != "" {
		c.open, c.failure = nil, ""
		c.tell(Ended, "")
	}
}

// fail tells of each cause once, however often the request is tried.
func (c *container) fail(cause string) {
	if c.open = nil; c.failure != cause {
		c.failure = cause
		c.tell(Failed, cause)
	}
}

func (c *container) tell(what EventType, message string) {
	event := &Event{Type: what, PodName: c.pod.name, Container: c.name}
	if message != "" {
		event.Message = &message
	}
	c.merger.send(entry{event: event})
}
