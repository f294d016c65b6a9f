package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fleetgraph/fleetgraph/cache"
)

var errListStalled = errors.New("the streaming list stalled")

// lister receives one complete list, and packs each object as it arrives.
type lister struct {
	*watcher
	at endpoint
	// arrived counts objects, to tell a long list from a stalled one.
	arrived atomic.Int64

	records         []*cache.Record
	resourceVersion string
}

// list fills the table. If the list came as a stream, it returns the watch that goes on from there.
func (w *watcher) list(ctx context.Context, at endpoint) (events watch.Interface, err error) {
	slots := w.session.cluster.slots
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case slots <- struct{}{}:
	}
	release := sync.OnceFunc(func() { <-slots })
	defer release()

	l := &lister{watcher: w, at: at}
	stalled := newSignal()
	stopSupervising := background(ctx, func(ctx context.Context) { l.supervise(ctx, release, stalled) })
	if at.watchable && !w.paged {
		// Any failure may only mean that the server, or the gateway's rights, allow no streaming list.
		events, err = l.stream(ctx, stalled)
		w.paged = errors.Is(err, errListStalled)
	}
	if events == nil {
		err = l.pages(ctx)
	}
	stopSupervising()
	if err != nil {
		return nil, err
	}
	w.stopNamespaces()
	w.deleted = nil
	w.table.replace(l.records, at, l.resourceVersion)
	w.caughtUp()
	return events, nil
}

func (l *lister) pages(ctx context.Context) (err error) {
	l.resourceVersion, err = l.session.conn.list(ctx, l.at, func(o runtime.Object) error {
		l.arrived.Add(1)
		record, err := l.table.pack(l.at, o)
		l.records = append(l.records, record)
		return err
	})
	return err
}

// stream receives the list as the initial events of a watch, and returns that watch.
func (l *lister) stream(ctx context.Context, stalled signal) (_ watch.Interface, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	// Some servers accept a streaming list and never mark its end.
	defer background(ctx, func(ctx context.Context) {
		select {
		case <-stalled:
			cancel(errListStalled)
		case <-ctx.Done():
		}
	})()
	events, err := l.session.conn.watch(ctx, l.at, metav1.ListOptions{
		SendInitialEvents: new(true), ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
	})
	if err == nil {
		if err = l.collect(events); err == nil {
			return events, nil
		}
		events.Stop()
	}
	cancel(err)
	return nil, context.Cause(ctx)
}

func (l *lister) collect(events watch.Interface) error {
	records := map[cache.Key]*cache.Record{}
	for event := range events.ResultChan() {
		object, err := objectOf(event)
		if err != nil {
			return err
		}
		l.arrived.Add(1)
		switch event.Type {
		case watch.Bookmark:
			if object.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true" {
				l.records, l.resourceVersion = slices.Collect(maps.Values(records)), object.GetResourceVersion()
				return nil
			}
		case watch.Deleted:
			delete(records, keyOf(object))
		default:
			record, err := l.table.pack(l.at, event.Object)
			if err != nil {
				return err
			}
			records[*record.Key] = record
		}
	}
	return errors.New("the streaming list broke off")
}

// supervise gives the slot up as soon as the list stops arriving, so that a hung
// cluster delays no other, and reports a list that has stalled.
func (l *lister) supervise(ctx context.Context, release func(), stalled signal) {
	opts := l.session.cluster.opts
	var seen int64
	for began, progressed := time.Now(), time.Now(); sleep(ctx, opts.StallTimeout/10); {
		arrived := l.arrived.Load()
		if arrived == seen || time.Since(began) > opts.FirstTryTimeout {
			release()
		}
		if arrived != seen {
			seen, progressed = arrived, time.Now()
		} else if time.Since(progressed) > opts.StallTimeout {
			l.fail(fmt.Sprintf("the list of %s delivered nothing for %s", l.at.resource, opts.StallTimeout))
			stalled.send()
		}
	}
}
