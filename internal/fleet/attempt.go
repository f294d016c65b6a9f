package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	informer "k8s.io/client-go/tools/cache"

	"github.com/fleetgraph/fleetgraph/cache"
)

var (
	errStartOver   = errors.New("there is a better way to list the kind")
	errUnwatchable = errors.New("the kind can be listed but not watched")
)

// attempt is one run of a reflector: a list, then watches until one fails. It
// is both the reflector's source and its store.
type attempt struct {
	*watcher
	at     endpoint
	cancel context.CancelCauseFunc
	// resumeAt, if set, stands in for the list: the table is already complete up to this resourceVersion.
	resumeAt string
	// arrived counts objects, to tell a long list from a stalled one.
	arrived atomic.Int64
	// streaming is set while the list comes as a watch.
	streaming atomic.Bool
	// watchErr is why the last watch request failed.
	watchErr error

	// mu keeps a report of a stall from overwriting the list that ends it.
	mu sync.Mutex
	// listed is closed once the table holds the list.
	listed chan struct{}
}

// attempt returns whether it got as far as a complete list, and why it ended.
func (w *watcher) attempt(ctx context.Context, at endpoint) (listed bool, err error) {
	w.loadColumns(ctx, at)
	a := &attempt{watcher: w, at: at, resumeAt: w.table.resume(at), listed: make(chan struct{})}
	release := func() {}
	// A watch that resumes lists nothing, and its cluster counts as ready meanwhile.
	if slots := w.session.cluster.slots; a.resumeAt == "" {
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case slots <- struct{}{}:
		}
		release = sync.OnceFunc(func() { <-slots })
	}
	ctx, a.cancel = context.WithCancelCause(ctx)
	var supervisor sync.WaitGroup
	supervisor.Go(func() {
		a.superviseList(ctx, release)
		a.superviseWatch(ctx)
	})
	err = a.reflect(ctx)
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	a.cancel(nil)
	supervisor.Wait()
	if errors.Is(err, errStartOver) && !a.isListed() {
		w.paged = true
	}
	return a.isListed(), err
}

func (a *attempt) reflect(ctx context.Context) error {
	source := &informer.ListWatch{ListWithContextFunc: a.list, WatchFuncWithContext: a.watch}
	// The objects may be skimmed, so the store checks their type.
	err := informer.NewReflectorWithOptions(source, nil, a, informer.ReflectorOptions{
		Name:            a.at.resource,
		TypeDescription: a.at.resource,
		// Some of the reflector's waits cannot be cancelled, so they must be short.
		Backoff: &wait.Backoff{Duration: firstPause, Factor: 2, Jitter: 0.25, Steps: 3, Cap: time.Second},
	}).ListAndWatchWithContext(ctx)
	switch {
	case err == nil || !a.isListed():
		return err
	case apierrors.IsForbidden(a.watchErr), apierrors.IsMethodNotSupported(a.watchErr), errors.Is(a.watchErr, errUnwatchable):
		return errUnwatchable
	default:
		return a.watchErr
	}
}

// list is the reflector's fallback where the server does not stream lists. It
// packs each page before it fetches the next.
func (a *attempt) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	a.streaming.Store(false)
	list := &metainternal.List{}
	if list.ResourceVersion = a.resumeAt; a.resumeAt != "" {
		return list, nil
	}
	var err error
	list.ResourceVersion, err = a.session.conn.list(ctx, a.at, func(o runtime.Object) error {
		list.Items = append(list.Items, a.pack(o))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return list, nil
}

func (a *attempt) watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	initial := opts.SendInitialEvents != nil
	if !a.at.watchable || initial && (a.paged || a.resumeAt != "") {
		a.watchErr = errUnwatchable
		return nil, errUnwatchable
	}
	a.streaming.Store(initial)
	if !initial {
		// The server ends a kind's watches when its definition changes.
		a.loadColumns(ctx, a.at)
	}
	opts.Watch = true
	var events watch.Interface
	if events, a.watchErr = a.session.conn.request(a.at, opts).Watch(ctx); a.watchErr != nil {
		// The reflector retries the errors that it recognises for ever, and tells no one.
		return nil, errors.New(a.watchErr.Error())
	}
	return events, nil
}

func (a *attempt) isListed() bool {
	select {
	case <-a.listed:
		return true
	default:
		return false
	}
}

// superviseList returns when the list has ended. It gives the slot up as soon
// as the list stops arriving, so that a hung cluster delays no other.
func (a *attempt) superviseList(ctx context.Context, release func()) {
	defer release()
	opts := a.session.cluster.opts
	ticker := time.NewTicker(opts.StallTimeout / 10)
	defer ticker.Stop()
	var seen int64
	for began, progressed := time.Now(), time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-a.listed:
			return
		case <-ticker.C:
		}
		arrived := a.arrived.Load()
		if arrived == seen || time.Since(began) > opts.FirstTryTimeout {
			release()
		}
		if arrived != seen {
			seen, progressed = arrived, time.Now()
		} else if time.Since(progressed) > opts.StallTimeout {
			a.stalled(opts.StallTimeout)
		}
	}
}

func (a *attempt) stalled(timeout time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.isListed() {
		return
	}
	a.report(cache.TableFailed, fmt.Sprintf("the list of %s delivered nothing for %s", a.at.resource, timeout))
	// Some servers accept a streaming list and never mark its end.
	if a.streaming.Load() {
		a.cancel(errStartOver)
	}
}

// superviseWatch ends the attempt when the kind has moved, or when a watch on
// one namespace could cover them all.
func (a *attempt) superviseWatch(ctx context.Context) {
	c := a.session.cluster
	wide := a.at
	wide.namespace = ""
	recheck := time.NewTicker(c.opts.RefreshInterval)
	defer recheck.Stop()
	if a.at == wide {
		recheck.Stop()
	}
	for ctx.Err() == nil {
		l := c.catalog.current()
		if now, _ := l.locate(a.table.kind); now != wide {
			a.cancel(errStartOver)
		}
		select {
		case <-ctx.Done():
		case <-l.superseded:
		case <-recheck.C:
			if _, err := a.session.conn.page(ctx, wide, metav1.ListOptions{Limit: 1}); err == nil {
				a.cancel(errStartOver)
			}
		}
	}
}
