package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleetgraph/fleetgraph/cache"
)

// silentTries is how often a request may get no answer before its table takes
// the blame. By then a probe has found out if the whole cluster is down.
const silentTries = 3

var errMoved = errors.New("the kind is now served in another version, or not at all")

// watcher keeps one table, or one namespace of it, current during one session.
//
// client-go's reflector would do for the usual case. But it lists again whenever a watch fails,
// retries some failures for ever without telling anyone, and resumes on a server that has lost its history.
type watcher struct {
	session *session
	table   *table
	// namespace is empty for the whole cluster.
	namespace string
	// settled is closed once the table is current or says why not, or the watcher ends.
	settled chan struct{}
	settle  func()
	// failures counts the tries since the last watch that lasted.
	failures int
	// paged is set once a streaming list has stalled.
	paged bool
	// deleted is the object that was deleted last since the latest list, or nil.
	deleted *deletion
	// namespaces is set while the cluster-wide list is forbidden, and stops the watchers that stand in for it.
	namespaces func()
	// overdue is set while no watch is open, and stops the timer that would then report a gap.
	overdue func()
}

func (s *session) newWatcher(t *table, namespace string) *watcher {
	w := &watcher{session: s, table: t, namespace: namespace, settled: make(chan struct{})}
	w.settle = sync.OnceFunc(func() { close(w.settled) })
	return w
}

// watch starts a table's watcher. Only a discovery that began at since or later
// can show that the kind is absent. The caller holds the cluster's mutex.
func (s *session) watch(t *table, since time.Time) *watcher {
	w := s.newWatcher(t, "")
	ctx, stop := context.WithCancel(s.ctx)
	t.stop = stop
	s.tasks.Go(func() { w.run(ctx, since) })
	return w
}

func (w *watcher) run(ctx context.Context, since time.Time) {
	defer w.caughtUp()
	defer w.stopNamespaces()
	if w.session.cluster.held().State == cache.Ready {
		w.fallBehind(ctx)
	}
	for ctx.Err() == nil {
		l := w.session.cluster.catalog.current()
		at, found := l.locate(w.table.kind)
		switch {
		case found:
			at.namespace = w.namespace
			sleep(ctx, w.try(ctx, at))
		case l.at.Before(since):
			w.session.listingSince(ctx, since)
		default:
			w.report(l.absence(w.table.kind))
			w.failures = 0
			select {
			case <-ctx.Done():
			case <-l.superseded:
			}
		}
	}
}

// try follows the kind until that breaks off, and returns how long to wait before the next try.
func (w *watcher) try(ctx context.Context, at endpoint) time.Duration {
	opts := w.session.cluster.opts
	err := w.listAndWatch(ctx, at)
	if errors.Is(err, errUnwatchable) {
		w.table.forget(w.namespace)
		w.failures = 0
		return opts.RefreshInterval
	}
	w.fallBehind(ctx)
	if err == nil || ctx.Err() != nil || errors.Is(err, errMoved) {
		return 0
	}

	w.failures++
	lost := apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || errors.Is(err, errWatchSilent)
	if lost || w.failures >= silentTries && !keepsHistory(err) {
		w.table.forget(w.namespace)
	}
	switch {
	case errors.Is(err, errRestored):
		w.session.end(err)
	case apierrors.IsNotFound(err):
		w.checkServed(ctx, at)
	case apierrors.IsForbidden(err):
		if at.namespaced && w.namespace == "" {
			w.watchNamespaces(ctx, describe(err))
		} else {
			w.report(cache.TableForbidden, describe(err))
		}
		return pause(w.failures, opts.RefreshInterval)
	case lost && w.failures < silentTries:
		// The next list decides.
	case w.failures < silentTries && (!answered(err) || keepsHistory(err) || w.table.checkpoint(at) != ""):
		w.session.probeNow.send()
	default:
		w.fail(describe(err))
	}
	return pause(w.failures, opts.ProbeInterval)
}

// listAndWatch resumes from the table's checkpoint, or else lists. It returns nil after a watch that ended on time.
func (w *watcher) listAndWatch(ctx context.Context, at endpoint) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	stopSupervising := background(ctx, func(ctx context.Context) { w.superviseEndpoint(ctx, at, cancel) })
	defer func() {
		if stopSupervising(); ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		cancel(nil)
	}()
	// The server ends a kind's watches when its definition changes.
	w.loadColumns(ctx, at)

	if at.watchable && w.table.checkpoint(at) != "" {
		err := w.resume(ctx, at)
		if !errors.Is(err, errMustList) {
			return err
		}
		w.table.forget(w.namespace)
	}
	events, err := w.list(ctx, at)
	switch {
	case err != nil:
		return err
	case events != nil:
		// This watch has no timeout, since the list could have taken any time, so it is soon replaced by one that has.
		return w.receive(events, at, time.After(w.session.cluster.opts.WatchTimeout/3))
	case !at.watchable:
		return errUnwatchable
	default:
		return w.watch(ctx, at)
	}
}

// superviseEndpoint cancels a try when discovery no longer finds the kind where it was.
func (w *watcher) superviseEndpoint(ctx context.Context, at endpoint, cancel context.CancelCauseFunc) {
	at.namespace = ""
	for ctx.Err() == nil {
		l := w.session.cluster.catalog.current()
		if now, _ := l.locate(w.table.kind); now != at {
			cancel(errMoved)
		}
		select {
		case <-ctx.Done():
		case <-l.superseded:
		}
	}
}

// checkServed follows up a 404. If discovery has moved on too, the next try
// goes by that: the kind may only have changed its version.
func (w *watcher) checkServed(ctx context.Context, at endpoint) {
	w.table.forget(w.namespace)
	now, _ := w.session.listingSince(ctx, time.Now()).locate(w.table.kind)
	if now.namespace = w.namespace; now == at && ctx.Err() == nil {
		w.report(cache.TableNotServed, notServed(w.table.kind))
	}
}

// fallBehind notes that changes no longer arrive. Unless they do again soon, the table gets a gap.
func (w *watcher) fallBehind(ctx context.Context) {
	if w.overdue != nil || w.namespaces != nil {
		return
	}
	timeout := w.session.cluster.opts.StallTimeout
	w.overdue = background(ctx, func(ctx context.Context) {
		if sleep(ctx, timeout) {
			w.table.outdate(w.namespace, fmt.Sprintf("the watch of %s has been interrupted for over %s", w.table.kind, timeout))
		}
	})
}

// caughtUp notes that the table is current, or already says why not.
func (w *watcher) caughtUp() {
	w.stopOverdue()
	w.settle()
}

func (w *watcher) stopOverdue() {
	if w.overdue != nil {
		w.overdue()
		w.overdue = nil
	}
}

// fail publishes why the table is not current, unless the watchers of single namespaces keep it so.
func (w *watcher) fail(message string) {
	if w.namespaces == nil {
		w.table.report(w.namespace, cache.TableFailed, message)
		w.settle()
	}
}

// report publishes why the kind cannot be had.
func (w *watcher) report(state cache.TableState, message string) {
	w.stopNamespaces()
	w.table.report(w.namespace, state, message)
	w.caughtUp()
}

// loadColumns publishes a custom kind's printer columns. On failure the last
// known ones stay: they are not worth holding the objects back for.
func (w *watcher) loadColumns(ctx context.Context, at endpoint) {
	if at.typed || w.namespace != "" {
		return
	}
	c := w.session.cluster
	ctx, cancel := context.WithTimeout(ctx, c.opts.ProbeTimeout)
	defer cancel()
	columns, err := w.session.conn.printerColumns(ctx, at)
	if err != nil {
		c.log.Debug("printer columns cannot be read", "kind", w.table.kind.String(), "cause", describe(err))
		return
	}
	c.catalog.setColumns(w.table.kind.GroupKind, columns)
}
