package fleet

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleetgraph/fleetgraph/cache"
)

// silentTries is how often a request may get no answer before its table takes
// the blame. By then a probe has found out if the whole cluster is down.
const silentTries = 3

// watcher keeps one table current during one session, one attempt after another.
type watcher struct {
	session *session
	table   *table
	// settled is closed once the table is current or says why not, or the watcher ends.
	settled chan struct{}
	settle  func()
	// failures counts the attempts since the last that lasted.
	failures int
	// paged is set once a streaming list has stalled.
	paged bool
}

// watch starts a table's watcher. Only a discovery that began at since or later
// can show that the kind is absent. The caller holds the cluster's mutex.
func (s *session) watch(t *table, since time.Time) *watcher {
	w := &watcher{session: s, table: t, settled: make(chan struct{})}
	w.settle = sync.OnceFunc(func() { close(w.settled) })
	ctx, stop := context.WithCancel(s.ctx)
	t.stop = stop
	s.tasks.Go(func() {
		defer w.settle()
		w.run(ctx, since)
	})
	return w
}

func (w *watcher) run(ctx context.Context, since time.Time) {
	for ctx.Err() == nil {
		l := w.session.cluster.catalog.current()
		at, found := l.locate(w.table.kind)
		switch {
		case found:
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

// try lists and watches until that breaks off, and returns how long to wait before the next try.
func (w *watcher) try(ctx context.Context, at endpoint) time.Duration {
	opts, began := w.session.cluster.opts, time.Now()
	listed, err := w.attempt(ctx, at)
	if !listed && apierrors.IsForbidden(err) && at.namespaced {
		narrow := at
		narrow.namespace = w.session.conn.namespace
		listed, err = w.attempt(ctx, narrow)
	}
	if listed && time.Since(began) > opts.ProbeInterval {
		w.failures = 0
	}
	w.failures++
	inDoubt := err != nil && (!answered(err) || apierrors.IsUnauthorized(err))
	switch {
	case ctx.Err() != nil, errors.Is(err, errStartOver):
		return 0
	case errors.Is(err, errUnwatchable):
		return opts.RefreshInterval
	case apierrors.IsNotFound(err):
		w.checkServed(ctx, at)
	case inDoubt && w.failures < silentTries, inDoubt && listed:
		w.session.probeNow.send()
	case listed:
		// Only the watch broke off, as after a 410. The next list decides.
	case apierrors.IsForbidden(err):
		w.report(cache.TableForbidden, describe(err))
		return pause(w.failures, opts.RefreshInterval)
	default:
		w.report(cache.TableFailed, describe(err))
	}
	return pause(w.failures, opts.ProbeInterval)
}

// checkServed follows up a 404. If discovery has moved on too, the next try
// goes by that: the kind may only have changed its version.
func (w *watcher) checkServed(ctx context.Context, at endpoint) {
	now, _ := w.session.listingSince(ctx, time.Now()).locate(w.table.kind)
	if now == at && ctx.Err() == nil {
		w.report(cache.TableNotServed, notServed(w.table.kind))
	}
}

func (w *watcher) report(state cache.TableState, message string) {
	w.table.report(state, message)
	w.settle()
}

// loadColumns publishes a custom kind's printer columns. On failure the last
// known ones stay: they are not worth holding the objects back for.
func (w *watcher) loadColumns(ctx context.Context, at endpoint) {
	if at.typed {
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
