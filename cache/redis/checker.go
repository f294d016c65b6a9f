package redis

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
)

const (
	// checkEvery is how often a replica asks a cluster what it is, and so learns whether it can reach it.
	checkEvery = 5 * time.Second
	// checkHiddenEvery replaces that where the UID is hidden, since each refusal goes into the cluster's audit log.
	checkHiddenEvery = 30 * time.Second
	// firstCheckWithin is how long a replica waits for a first answer before it goes by the certificate authority alone.
	firstCheckWithin = 3 * time.Second
)

// Endpoint is a cluster as one replica's configuration has it.
type Endpoint struct {
	// Name and Server are its address among the replicas. Two fleets may have different clusters at one address.
	Name, Server string
	// Identify returns the cluster's [cache.ClusterStatus.Identity], or nothing if it answers but is too busy to tell.
	// It fails if this replica cannot use the cluster. With redial it must ask over a new connection:
	// an open one shows where the address led, and which certificate it had, when it was opened.
	Identify func(ctx context.Context, redial bool) (string, error)
	// Authority returns a hash of the configured certificate authority, or nothing if there is none.
	Authority func() string
}

// origin tells which cluster something is about. Either part may be unknown.
type origin struct {
	Identity  string `json:"identity"`
	Authority string `json:"authority"`
}

// agrees reports whether nothing speaks against two origins being one cluster.
func (o origin) agrees(other origin) bool {
	if o.Identity != "" && other.Identity != "" {
		return cache.SameIdentity(o.Identity, other.Identity)
	}
	return o.Authority == other.Authority
}

// trusts reports whether published data can be taken for that of this cluster.
func (o origin) trusts(published origin) bool { return o != origin{} && o.agrees(published) }

// findings is what a replica's own checks of a cluster have shown.
type findings struct {
	origin
	// confirmations counts the checks that gave the identity.
	confirmations uint64
	// askedAt is when the first check was asked for, and checkedAt when the latest ended.
	askedAt, checkedAt time.Time
	// reachedAt is when the latest check began, if it succeeded. Otherwise failedAt is when the failures began.
	reachedAt, failedAt time.Time
}

// tried reports whether the first check has ended, or has been waited for long enough.
func (f findings) tried() bool {
	return !f.checkedAt.IsZero() || !f.askedAt.IsZero() && time.Since(f.askedAt) > firstCheckWithin
}

// checker asks a cluster what it is, over this replica's own route, whichever replica watches it.
type checker struct {
	endpoint Endpoint
	// asked starts a check ahead of time, and checked receives after each.
	asked, checked chan struct{}
	// firstEnded is closed after the first.
	firstEnded chan struct{}
	// disputed is set while another replica finds a different cluster.
	disputed atomic.Bool

	mu    sync.Mutex
	found findings
}

func newChecker(endpoint Endpoint) *checker {
	c := &checker{endpoint: endpoint, asked: make(chan struct{}, 1), checked: make(chan struct{}, 1), firstEnded: make(chan struct{})}
	c.found.Authority = endpoint.Authority()
	return c
}

func (c *checker) findings() findings {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.found
}

// refresh asks for a check, unless the latest is younger than maxAge. Failed checks keep their own pace.
func (c *checker) refresh(maxAge time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.found.askedAt.IsZero() {
		c.found.askedAt = time.Now()
	}
	if c.found.failedAt.IsZero() && time.Since(c.found.checkedAt) > maxAge {
		notify(c.asked)
	}
}

// run checks until ctx ends. It contacts nothing before the first call of refresh.
func (c *checker) run(ctx context.Context) {
	for {
		var due <-chan time.Time
		switch found := c.findings(); {
		case found.askedAt.IsZero():
		case found.failedAt.IsZero() && found.Identity != "" && !cache.HasUID(found.Identity):
			due = time.After(time.Until(found.checkedAt.Add(checkHiddenEvery)))
		default:
			due = time.After(time.Until(found.checkedAt.Add(checkEvery)))
		}
		select {
		case <-ctx.Done():
			return
		case <-due:
		case <-c.asked:
		}
		c.check(ctx)
	}
}

func (c *checker) check(ctx context.Context) {
	began := time.Now()
	identity, err := c.endpoint.Identify(ctx, c.disputed.Load())
	if ctx.Err() != nil {
		return
	}
	authority := c.endpoint.Authority()
	c.mu.Lock()
	defer c.mu.Unlock()
	defer notify(c.checked)
	// This check answers the requests that came while it ran.
	select {
	case <-c.asked:
	default:
	}
	f := &c.found
	if f.checkedAt.IsZero() {
		close(c.firstEnded)
	}
	f.Authority, f.checkedAt = authority, time.Now()
	if err != nil {
		if f.failedAt.IsZero() {
			f.reachedAt, f.failedAt = time.Time{}, time.Now()
		}
		return
	}
	f.reachedAt, f.failedAt = began, time.Time{}
	// A server hides the UID while it starts, which neither confirms nor refutes the one that is known.
	hidden := cache.HasUID(f.Identity) && !cache.HasUID(identity) && cache.SameIdentity(f.Identity, identity)
	if identity != "" && !hidden {
		f.Identity = identity
		f.confirmations++
	}
}

// notify wakes the receiver of a channel with room for one.
func notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
