package redis

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/async"
)

const (
	// probeInterval is how often a replica asks a cluster for its identity, which also shows whether it can reach it.
	probeInterval = 5 * time.Second
	// hiddenUIDProbeInterval applies instead if reading the UID is forbidden, because each denial goes into the cluster's audit log.
	hiddenUIDProbeInterval = 30 * time.Second
	// firstProbeTimeout is how long a replica waits for the first probe before it relies on the CA certificate alone.
	firstProbeTimeout = 3 * time.Second
)

// Endpoint is a cluster as one replica is configured to reach it.
type Endpoint struct {
	// Name and Server are the address by which replicas refer to it. Two fleets may have different clusters at one address.
	Name, Server string
	// Identify returns the cluster's [cache.ClusterStatus.Identity], or "" if it answers but is too busy to tell.
	// It fails if this replica cannot use the cluster. With redial it must use a new connection, because
	// an open one still leads to the server and certificate that the address had when it was opened.
	Identify func(ctx context.Context, redial bool) (string, error)
	// Authority returns a hash of the configured CA certificate, or "" if there is none.
	Authority func() string
}

// Origin identifies the cluster that some data came from. Either field may be empty, for unknown.
type Origin struct {
	Identity  string `json:"identity"`
	Authority string `json:"authority"`
}

// Compatible reports whether two origins may be the same cluster.
func (o Origin) Compatible(other Origin) bool {
	if o.Identity != "" && other.Identity != "" {
		return cache.SameIdentity(o.Identity, other.Identity)
	}
	return o.Authority == other.Authority
}

// Matches reports whether there is evidence that published data came from this cluster.
func (o Origin) Matches(published Origin) bool { return o != Origin{} && o.Compatible(published) }

// ProbeStatus is what a replica's own probes of a cluster have shown.
type ProbeStatus struct {
	Origin
	// confirmations counts the probes that returned the identity.
	confirmations uint64
	// requestedAt is when the first probe was requested, and probedAt when the latest ended.
	requestedAt, probedAt time.Time
	// ReachedAt is when the latest probe began, if it succeeded. Otherwise FailedAt is when the failures began.
	ReachedAt, FailedAt time.Time
}

// attempted reports whether the first probe has ended or timed out.
func (s ProbeStatus) attempted() bool {
	return !s.probedAt.IsZero() || !s.requestedAt.IsZero() && time.Since(s.requestedAt) > firstProbeTimeout
}

// prober asks a cluster for its identity over this replica's own connection, whichever replica watches the cluster.
type prober struct {
	endpoint Endpoint
	// requested starts a probe early, and probed receives after each probe.
	requested, probed async.Signal
	// firstDone is closed after the first probe.
	firstDone chan struct{}
	// conflicting is set while another replica finds a different cluster at the address.
	conflicting atomic.Bool

	mu     sync.Mutex
	latest ProbeStatus
}

func newProber(endpoint Endpoint) *prober {
	p := &prober{endpoint: endpoint, requested: async.NewSignal(), probed: async.NewSignal(), firstDone: make(chan struct{})}
	p.latest.Authority = endpoint.Authority()
	return p
}

// Status returns what the probes have shown so far.
func (p *prober) Status() ProbeStatus {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.latest
}

// Refresh requests a probe, unless the latest is younger than maxAge. After a failure, probes keep to their interval.
func (p *prober) Refresh(maxAge time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.latest.requestedAt.IsZero() {
		p.latest.requestedAt = time.Now()
	}
	if p.latest.FailedAt.IsZero() && time.Since(p.latest.probedAt) > maxAge {
		p.requested.Send()
	}
}

// run probes until ctx ends. It does not contact the cluster before the first call of Refresh.
func (p *prober) run(ctx context.Context) {
	for {
		var due <-chan time.Time
		switch status := p.Status(); {
		case status.requestedAt.IsZero():
		case status.FailedAt.IsZero() && status.Identity != "" && !cache.HasUID(status.Identity):
			due = time.After(time.Until(status.probedAt.Add(hiddenUIDProbeInterval)))
		default:
			due = time.After(time.Until(status.probedAt.Add(probeInterval)))
		}
		select {
		case <-ctx.Done():
			return
		case <-due:
		case <-p.requested:
		}
		p.probe(ctx)
	}
}

func (p *prober) probe(ctx context.Context) {
	began := time.Now()
	identity, err := p.endpoint.Identify(ctx, p.conflicting.Load())
	if ctx.Err() != nil {
		return
	}
	authority := p.endpoint.Authority()
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.probed.Send()
	// This probe satisfies the requests that came while it ran.
	select {
	case <-p.requested:
	default:
	}
	s := &p.latest
	if s.probedAt.IsZero() {
		close(p.firstDone)
	}
	s.Authority, s.probedAt = authority, time.Now()
	if err != nil {
		if s.FailedAt.IsZero() {
			s.ReachedAt, s.FailedAt = time.Time{}, time.Now()
		}
		return
	}
	s.ReachedAt, s.FailedAt = began, time.Time{}
	// An API server denies reading the UID while it starts, which neither confirms nor refutes the known one.
	hidden := cache.HasUID(s.Identity) && !cache.HasUID(identity) && cache.SameIdentity(s.Identity, identity)
	if identity != "" && !hidden {
		s.Identity = identity
		s.confirmations++
	}
}
