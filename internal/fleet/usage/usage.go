// Package usage polls a cluster's metrics API, and publishes the samples on its tables of pods and nodes.
package usage

import (
	"bufio"
	"context"
	"math/rand/v2"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/async"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection"
	"github.com/fleetgraph/fleetgraph/internal/fleet/watch"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/safeerr"
)

const (
	// The interval grows above this many samples in a cluster, or pods in the fleet.
	// A million pods would otherwise take half a core permanently.
	samplesPerInterval, podsPerInterval = 10_000, 300_000
	// maxStretch limits how many times longer the interval gets.
	maxStretch = 4
	// earlyRetries is how many empty polls in a row are repeated early.
	earlyRetries = 30
	// pollTimeout is how long samples count as fresh while a poll gets no response.
	pollTimeout = 30 * time.Second
	// stuckIntervals is for how many intervals the same samples may come again. By default that is five
	// minutes, while a metrics server measures at least once a minute.
	stuckIntervals = 20
)

var polls = sync.Pool{New: func() any { return new(cache.Poll) }}

// Poller keeps the samples of one table current.
type Poller struct {
	Conn *connection.Conn
	// Table must have had its first list, which shows what namespaces the credentials may read.
	Table *watch.Table
	// Store is read for the size of the fleet.
	Store    *cache.Store
	Interval time.Duration

	// newest is the time of the newest sample, and newestSince is when that first arrived.
	newest, newestSince time.Time
}

// Run polls until ctx ends.
func (p *Poller) Run(ctx context.Context) {
	backoff := async.NewBackoff(p.Interval / 3)
	for staggered, misses := false, 0; ctx.Err() == nil; {
		count := p.poll(ctx)
		delay := stretch(p.Interval, count, countPods(p.Store.Snapshot()))
		misses++
		if count > 0 {
			misses, backoff = 0, async.NewBackoff(p.Interval/3)
		}
		switch {
		case count == 0 && misses <= earlyRetries:
			// A metrics server that has only just started should show up soon.
			delay = backoff.Step()
		case !staggered:
			// All clusters start at once, and one random delay spreads their polls from then on.
			staggered, delay = true, delay/2+rand.N(delay/2)
		}
		p.wait(ctx, delay)
	}
}

// wait returns early after a single namespace has been listed, so that its usage follows soon.
func (p *Poller) wait(ctx context.Context, delay time.Duration) {
	due := time.After(delay)
	for {
		select {
		case <-ctx.Done():
			return
		case <-due:
			return
		case <-p.Table.Listed():
			if p.Table.Status().PerNamespace() {
				due = time.After(min(delay, async.FirstRetry))
			}
		}
	}
}

func countPods(fleet *cache.Snapshot) (n int) {
	for _, c := range fleet.Clusters {
		if t := c.Table(kinds.Pod.GroupKind); t != nil {
			n += t.Count(cache.Range{})
		}
	}
	return n
}

func stretch(interval time.Duration, samples, fleetPods int) time.Duration {
	factor := min(max(float64(samples)/samplesPerInterval, float64(fleetPods)/podsPerInterval, 1), maxStretch)
	return time.Duration(float64(interval) * factor)
}

// poll publishes one result, and returns the number of samples in it.
func (p *Poller) poll(ctx context.Context) int {
	poll := polls.Get().(*cache.Poll)
	defer polls.Put(poll)
	poll.Reset()
	switch err := p.read(ctx, poll); {
	case ctx.Err() != nil:
	case err == nil && poll.Len() == 0 && p.Table.HasActive():
		p.Table.SetSamples(&cache.Samples{State: cache.SamplesPending, Message: "metrics.k8s.io answers, but has no samples"})
	case err == nil:
		p.Table.SetSamples(p.checkProgress(poll.Samples()))
		return poll.Len()
	case Unavailable(err) != "":
		p.Table.SetSamples(&cache.Samples{State: cache.SamplesUnavailable, Message: Unavailable(err)})
	case apierrors.IsForbidden(err):
		p.Table.SetSamples(&cache.Samples{State: cache.SamplesUnavailable, Message: safeerr.Text(err)})
	default:
		p.Table.OutdateSamples("metrics.k8s.io does not answer: " + safeerr.Text(err))
	}
	return 0
}

// Unavailable returns a message if an error from the metrics API shows that no metrics server is running, and otherwise "".
func Unavailable(err error) string {
	switch {
	case apierrors.IsNotFound(err):
		return "the cluster does not serve metrics.k8s.io: is metrics-server installed?"
	case apierrors.IsServiceUnavailable(err):
		return "metrics.k8s.io is unavailable: " + safeerr.Text(err)
	default:
		return ""
	}
}

// checkProgress marks samples as stale if the metrics API answers but has stopped measuring.
// It uses the gateway's clock, since the cluster's may be wrong.
func (p *Poller) checkProgress(samples *cache.Samples) *cache.Samples {
	if samples.At.IsZero() || !samples.At.Equal(p.newest) {
		p.newest, p.newestSince = samples.At, time.Now()
	} else if time.Since(p.newestSince) > stuckIntervals*p.Interval {
		return samples.Outdated("metrics.k8s.io has had no new sample since " + p.newest.UTC().Format(time.RFC3339))
	}
	return samples
}

// read adds the table's samples to a poll. For a table that is watched per
// namespace, it skips the namespaces whose usage is forbidden, unless all are.
func (p *Poller) read(ctx context.Context, into *cache.Poll) (forbidden error) {
	namespaces := []string{""}
	if status := p.Table.Status(); status.PerNamespace() {
		namespaces = namespaces[:0]
		for _, n := range status.Namespaces {
			if !n.OnDemand || n.State == cache.TableReady || n.State == cache.TableFailed {
				namespaces = append(namespaces, n.Name)
			}
		}
	}
	allowed := false
	for _, namespace := range namespaces {
		switch err := p.readNamespace(ctx, namespace, into); {
		case apierrors.IsForbidden(err):
			forbidden = err
		case err != nil:
			return err
		default:
			allowed = true
		}
	}
	if allowed {
		return nil
	}
	return forbidden
}

// readNamespace asks for no pages, because metrics-server has none.
func (p *Poller) readNamespace(ctx context.Context, namespace string, into *cache.Poll) error {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	version := metricsv1beta1.SchemeGroupVersion
	at := connection.Endpoint{Group: version.Group, Version: version.Version, Resource: p.Table.Kind.Resource, Namespace: namespace, Typed: true}
	return p.Conn.Stream(ctx, at, func(body *bufio.Reader) error { return readSamples(body, p.Table.Kind, into) })
}
