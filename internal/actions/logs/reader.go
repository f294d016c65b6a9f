package logs

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fleetgraph/fleetgraph/internal/actions/remote"
	"github.com/fleetgraph/fleetgraph/internal/async"
)

const (
	// drainIdle is how long a request may stay silent once its instance has ended or its pod has left.
	drainIdle = 2 * time.Second
	// drainTime is how long a request may go on at all once its pod has left.
	drainTime = 30 * time.Second
)

// retryBackoff gives the delays between requests that deliver nothing.
var retryBackoff = wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Cap: 10 * time.Second, Steps: math.MaxInt}

// errDrained ends a request that had nothing more to give.
var errDrained = errors.New("drained")

// instance is a container's latest instance, according to its pod's status. Each restart makes a new one.
type instance struct {
	restarts int32
	running  bool
	// oldest is the restart count of the earliest instance whose log the node still serves.
	oldest int32
}

func latestInstance(s corev1.ContainerStatus) (in instance, started bool) {
	in = instance{restarts: s.RestartCount, running: s.State.Running != nil, oldest: s.RestartCount}
	current, previous := in.running || s.State.Terminated != nil, s.LastTerminationState.Terminated != nil
	// While a container waits to restart, its current and its previous log are the same.
	if current && previous {
		in.oldest--
	}
	return in, current || previous
}

// instanceState is an instance, with a context that ends when the status changes.
type instanceState struct {
	instance
	current   context.Context
	supersede context.CancelFunc
}

// reader reads one container's log across restarts.
type reader struct {
	stream *stream
	pod    *followedPod
	name   string
	latest atomic.Pointer[instanceState]

	// The stream's lock guards these. finished is the state in which everything had been read.
	reading  bool
	finished *instanceState

	// The rest belongs to the goroutine that reads.
	position resumePoint
	// tail applies until a request has succeeded.
	tail *int
	// The restart counts of the earliest instance that the subscriber asked for, and of the earliest not read to its end.
	firstWanted, firstUnread int32
	// open is the instance of the last STARTED event, until it ends or fails.
	open    *instance
	failure string
	// unreadable is the last state in which the node said that it cannot read the log.
	unreadable *instanceState
}

func (r *reader) set(in instance) {
	old := r.latest.Load()
	if old != nil && old.instance == in {
		return
	}
	next := &instanceState{instance: in}
	next.current, next.supersede = context.WithCancel(r.pod.present)
	r.latest.Store(next)
	if old != nil {
		old.supersede()
	}
}

// follow reads until the container has stopped and its log is read, or its pod
// has left. It returns the state in which that was so.
func (r *reader) follow() *instanceState {
	for backoff := retryBackoff; ; {
		s, before := r.latest.Load(), r.position
		err := r.readPrevious(s)
		if err == nil {
			err = r.readCurrent(s)
		}
		left := r.pod.present.Err() != nil
		if r.firstUnread > s.restarts && (left || isNodeError(err) || apierrors.IsNotFound(err) || apierrors.IsBadRequest(err)) {
			err = nil // The log was read to its end, and has been removed since.
		}
		switch {
		case err == nil && (left || !s.running):
			r.end()
			return s
		case err != nil && left:
			r.emit(Lost, "the pod was removed before its log was read to the end")
			r.end()
			return s
		case isNodeError(err) && !s.running:
			// The log of a container that has stopped was removed with it, and will not come back.
			r.fail(userError(r.pod.cluster, err).Error())
			r.firstUnread = s.restarts + 1
			r.end()
			return s
		case err != nil:
			r.fail(userError(r.pod.cluster, err).Error())
		}
		if r.position != before {
			backoff = retryBackoff
		}
		// A proxy may also end a log, so only the status shows that the instance has ended.
		waiting := s.current
		if remote.RetryAfter(err) > 0 {
			waiting = r.pod.present // A restart does not shorten the wait that the server asked for.
		}
		async.Sleep(waiting, max(backoff.Step(), remote.RetryAfter(err)))
		if r.pod.present.Err() != nil && err == nil {
			r.end()
			return s
		}
	}
}

// readPrevious reads what is left of the previous instance. Once any line has been delivered,
// it asks regardless of the status, because the node may know of a restart first.
func (r *reader) readPrevious(s *instanceState) error {
	if r.pod.present.Err() != nil {
		return r.pod.present.Err()
	}
	if s.oldest > r.firstUnread {
		r.emit(Lost, fmt.Sprintf("the container restarted, and its node no longer has the log from before restart %d", s.oldest))
		r.firstUnread = s.oldest
	}
	if r.position.ties > 0 || s.oldest < s.restarts && s.oldest >= r.firstWanted {
		err := r.request(r.pod.present, corev1.PodLogOptions{Previous: true}, nil, func(line *Line) {
			// Without a time, nothing tells whether the line has been sent already.
			if line.Time != nil {
				if r.open == nil {
					r.start(instance{restarts: s.oldest})
				}
				r.deliver(line)
			}
		})
		switch {
		case isNodeError(err) && r.firstUnread < s.restarts:
			r.emit(Lost, userError(r.pod.cluster, err).Error())
			r.firstUnread = s.restarts
		case err != nil && !isNodeError(err) && !apierrors.IsBadRequest(err):
			return err
		}
	}
	if r.open != nil && r.open.restarts != s.restarts {
		r.end()
	}
	return nil
}

func (r *reader) readCurrent(s *instanceState) error {
	if r.tail != nil && *r.tail == 0 {
		// The last line gives the point to resume from, by the node's own clock.
		if err := r.request(r.pod.present, corev1.PodLogOptions{TailLines: new(int64(1))}, nil, r.position.advance); err != nil {
			return err
		}
		r.tail = nil
	}
	opts, wanted := corev1.PodLogOptions{Follow: s.running}, r.pod.present
	if s.running {
		wanted = s.current
	}
	if r.tail != nil {
		opts.TailLines = new(int64(*r.tail))
	}
	tail, before := r.tail, r.position
	begin := sync.OnceFunc(func() {
		// An instance that was read to its end is requested again only to be sure.
		if r.open == nil && (s.running || s.restarts >= r.firstUnread || r.failure != "") {
			r.start(s.instance)
		}
		r.tail, r.failure, r.firstUnread = nil, "", s.restarts
	})
	// The node responds with 200 before it knows whether it has the log. That counts as a start
	// only if the container may stay silent for long, and the node has not already failed on it.
	var opened func()
	if s.running && r.unreadable != s {
		opened = begin
	}
	err := r.request(wanted, opts, opened, func(line *Line) {
		begin()
		r.deliver(line)
	})
	switch {
	case err == nil:
		begin()
		r.firstUnread, r.unreadable = s.restarts+1, nil
	case isNodeError(err):
		r.unreadable = s
		if r.position == before {
			r.tail = tail
		}
	}
	return err
}

// request visits the lines after the resume point. Once wanted has ended, it treats silence as the end of the log.
func (r *reader) request(wanted context.Context, opts corev1.PodLogOptions, opened func(), visit func(*Line)) (err error) {
	ctx, cancel := context.WithCancelCause(r.stream.ctx)
	// steps is odd while the wait is for the subscriber, and even while it is for the node.
	var steps atomic.Int64
	stop := context.AfterFunc(wanted, func() { r.drain(ctx, cancel, &steps) })
	defer func() {
		stop()
		if errors.Is(context.Cause(ctx), errDrained) {
			err = nil
		}
		cancel(nil)
	}()

	resumed := r.position
	if resumed.ties > 0 {
		opts.SinceTime = new(metav1.NewTime(resumed.last))
	} else if since := r.stream.opts.SinceTime; since != nil {
		opts.SinceTime = new(metav1.NewTime(*since))
	}
	opts.Container = r.name
	body, err := r.stream.session.openLog(ctx, r.pod.podName, opts)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	steps.Add(1)
	if opened != nil {
		opened()
	}
	steps.Add(1)
	for line, err := range readLines(body, r.pod.name, r.name) {
		if err != nil {
			return err
		}
		steps.Add(1)
		if !resumed.repeats(line) && !r.stream.opts.tooEarly(line) {
			visit(line)
		}
		steps.Add(1)
	}
	return nil
}

// drain cancels a request once it is silent. To do so at once would lose a
// container's last lines, which a slow subscriber may not have reached.
func (r *reader) drain(ctx context.Context, cancel context.CancelCauseFunc, steps *atomic.Int64) {
	for sinceLeft := time.Duration(0); sinceLeft < drainTime; {
		before := steps.Load()
		if !async.Sleep(ctx, drainIdle) {
			return
		}
		if before%2 == 0 && steps.Load() == before {
			cancel(errDrained)
		}
		if r.pod.present.Err() != nil {
			sinceLeft += drainIdle
		}
	}
	cancel(nil)
}

func (r *reader) deliver(line *Line) {
	r.position.advance(line)
	r.stream.send(entry{line: line})
}

func (r *reader) start(in instance) {
	r.open = &in
	r.emit(Started, "")
}

func (r *reader) end() {
	if r.open != nil || r.failure != "" {
		r.open, r.failure = nil, ""
		r.emit(Ended, "")
	}
}

// fail reports each cause once, however often the request is retried.
func (r *reader) fail(cause string) {
	r.open = nil
	if r.failure != cause {
		r.failure = cause
		r.emit(Failed, cause)
	}
}

func (r *reader) emit(what EventType, message string) {
	event := &Event{Type: what, PodName: r.pod.name, Container: r.name}
	if message != "" {
		event.Message = &message
	}
	r.stream.send(entry{event: event})
}
