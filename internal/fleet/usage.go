package fleet

import (
	"math/rand/v2"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

const (
	// samplesPerInterval is how many of a cluster's samples are polled at the full rate, and podsPerInterval
	// how many pods of the fleet. A million would otherwise take half a core for good.
	samplesPerInterval, podsPerInterval = 10_000, 300_000
	// maxUsageStretch bounds how much longer the interval gets.
	maxUsageStretch = 4
	// eagerPolls is how many empty polls in a row are repeated early.
	eagerPolls = 30
	// pollTimeout is how long samples count as fresh while a poll gets no answer.
	pollTimeout = 30 * time.Second
	// stuckIntervals is for how many intervals the same samples may come again. By default that is five
	// minutes, where a metrics server measures at least once a minute.
	stuckIntervals = 20
)

const noMetricsServer = "the cluster does not serve metrics.k8s.io: is metrics-server installed?"

// pollUsage keeps the samples of a watcher's pods or nodes current.
func (s *session) pollUsage(w *watcher) {
	// Its first list shows how far the credentials reach.
	<-w.settled
	interval := s.cluster.opts.UsageInterval
	progress := sampleProgress{timeout: stuckIntervals * interval}
	for staggered, misses := false, 0; s.ctx.Err() == nil; {
		count := s.pollOnce(w.table, &progress)
		wait := usageInterval(interval, count, podsIn(s.cluster.store.Snapshot()))
		if misses++; count > 0 {
			misses = 0
		}
		switch {
		case count == 0 && misses <= eagerPolls:
			// A metrics server that has only just started should show up soon.
			wait = pause(misses, interval/3)
		case !staggered:
			// Clusters all start at once; one random wait spreads their polls for good.
			staggered, wait = true, wait/2+rand.N(wait/2)
		}
		w.awaitPoll(wait)
	}
}

// awaitPoll waits for the next poll. A namespace that has just been listed need not wait as long for its usage.
func (w *watcher) awaitPoll(wait time.Duration) {
	due := time.After(wait)
	for {
		select {
		case <-w.session.ctx.Done():
			return
		case <-due:
			return
		case <-w.table.listed:
			if w.table.currentStatus().PerNamespace() {
				due = time.After(min(wait, firstPause))
			}
		}
	}
}

func podsIn(fleet *cache.Snapshot) (n int) {
	for _, c := range fleet.Clusters {
		if t := c.Table(kinds.Pod.GroupKind); t != nil {
			n += t.Count(cache.Range{})
		}
	}
	return n
}

func usageInterval(base time.Duration, samples, fleetPods int) time.Duration {
	stretch := min(max(float64(samples)/samplesPerInterval, float64(fleetPods)/podsPerInterval, 1), maxUsageStretch)
	return time.Duration(float64(base) * stretch)
}

// sampleProgress notices a metrics API that answers, but has stopped measuring.
// It goes by our own clock, since the cluster's may be off.
type sampleProgress struct {
	timeout time.Duration
	// newest is the time of the newest sample so far, and since is when that first came.
	newest, since time.Time
}

// check returns the samples, marked stale if they have not changed for too long.
func (p *sampleProgress) check(samples *cache.Samples) *cache.Samples {
	if samples.At.IsZero() || !samples.At.Equal(p.newest) {
		p.newest, p.since = samples.At, time.Now()
	} else if time.Since(p.since) > p.timeout {
		return samples.Outdated("metrics.k8s.io has had no new sample since " + p.newest.UTC().Format(time.RFC3339))
	}
	return samples
}

var polls = sync.Pool{New: func() any { return new(cache.Poll) }}

// pollOnce publishes one poll's result, and returns the number of samples in it.
func (s *session) pollOnce(t *table, progress *sampleProgress) int {
	poll := polls.Get().(*cache.Poll)
	defer polls.Put(poll)
	poll.Reset()
	err := s.readUsage(t, poll)
	unavailable := func(message string) { t.setSamples(&cache.Samples{State: cache.SamplesUnavailable, Message: message}) }
	switch {
	case s.ctx.Err() != nil:
	case err == nil && poll.Len() == 0 && s.runsAny(t):
		t.setSamples(&cache.Samples{State: cache.SamplesPending, Message: "metrics.k8s.io answers, but has no samples"})
	case err == nil:
		t.setSamples(progress.check(poll.Samples()))
		return poll.Len()
	case apierrors.IsNotFound(err):
		unavailable(noMetricsServer)
	case apierrors.IsServiceUnavailable(err):
		unavailable("metrics.k8s.io is unavailable: " + describe(err))
	case apierrors.IsForbidden(err):
		unavailable(describe(err))
	default:
		t.outdateSamples("metrics.k8s.io does not answer: " + describe(err))
	}
	return 0
}

// readUsage adds the samples of a table's objects to a poll. Of a table that is watched per namespace,
// it leaves out the namespaces whose usage is forbidden, unless all are.
func (s *session) readUsage(t *table, into *cache.Poll) (refusal error) {
	namespaces := []string{""}
	if status := t.currentStatus(); status.PerNamespace() {
		namespaces = namespaces[:0]
		for _, n := range status.Namespaces {
			if !n.OnDemand || n.State == cache.TableReady || n.State == cache.TableFailed {
				namespaces = append(namespaces, n.Name)
			}
		}
	}
	allowed := false
	for _, namespace := range namespaces {
		switch err := s.conn.readUsage(s.ctx, endpoint{
			group: metricsv1beta1.GroupName, version: metricsv1beta1.SchemeGroupVersion.Version,
			resource: t.kind.Resource, namespace: namespace, typed: true,
		}, into); {
		case apierrors.IsForbidden(err):
			refusal = err
		case err != nil:
			return err
		default:
			allowed = true
		}
	}
	if allowed {
		return nil
	}
	return refusal
}

// runsAny reports whether a table has pods or nodes that use something, and so should have samples.
func (s *session) runsAny(t *table) bool {
	t.writer.Commit() // The first poll can come before the first list has been published.
	held := s.cluster.held().Table(t.kind.GroupKind)
	if held == nil {
		return false
	}
	totals, _ := held.Totals(cache.Range{})
	return totals.Active > 0
}
