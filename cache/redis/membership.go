package redis

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// joinTimeout limits how long [Client.Join] delays the start. A conflict that takes longer is decided while the gateway serves.
const joinTimeout = 6 * time.Second

// The reasons why a gateway may not use what Redis holds.
var (
	// ErrUnverified is temporary.
	ErrUnverified = errors.New("it is not yet known whether the other gateways on this Redis serve the same clusters; " +
		"if they are another fleet, give each a --redis-prefix of its own")
	// ErrOtherFleet means that the gateway works as if it had no Redis.
	ErrOtherFleet = errors.New("another fleet uses this Redis and prefix; give each a --redis-prefix of its own")
)

// membership decides whether this gateway belongs to the fleet that uses a prefix, from the results of
// one [Verifier] for each cluster. Of two fleets whose reports disagree, the newer one is excluded.
type membership struct {
	client *Client
	id     string
	// firstContact is the Redis time, in microseconds, at which this replica first reached it.
	firstContact atomic.Int64

	mu sync.Mutex
	// verifiers is keyed by cluster name. results holds why each one's cluster may not be shared, or nil if it may.
	verifiers map[string]*Verifier
	results   map[*Verifier]error
	// waiting is set from Join until all results are nil at the same time. excluded is set while any is ErrOtherFleet.
	waiting, excluded bool
	observer          bool
}

func newMembership(client *Client) *membership {
	return &membership{client: client, id: rand.Text(), verifiers: map[string]*Verifier{}, results: map[*Verifier]error{}}
}

// JoinOptions configures [Client.Join].
type JoinOptions struct {
	// Endpoints are the clusters that are known without the registry.
	Endpoints []Endpoint
	// Observer is set for a process that shares no cluster. It stores no identity reports, and keeps the result of Join.
	Observer bool
	Logger   *slog.Logger
}

// Join finds out whether the gateways that already use the prefix are of the same fleet. Call it
// once, before anything is read from Redis. It contacts a cluster only if another gateway has its address.
func (c *Client) Join(ctx context.Context, opts JoinOptions) {
	m := c.membership
	var verifiers []*Verifier
	for _, endpoint := range opts.Endpoints {
		verifier := c.Verifier(endpoint, opts.Logger)
		verifier.provisional = true
		verifiers = append(verifiers, verifier)
	}
	m.mu.Lock()
	m.waiting, m.observer = len(verifiers) > 0, opts.Observer
	m.mu.Unlock()

	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	for _, verifier := range verifiers {
		running.Go(func() { verifier.Run(ctx) })
	}
	for _, verifier := range verifiers {
		select {
		case <-verifier.decided:
		case <-ctx.Done():
		}
	}
}

// CheckMembership returns [ErrUnverified] or [ErrOtherFleet] while this gateway may not use what Redis holds.
func (c *Client) CheckMembership() error {
	m := c.membership
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.check()
}

// CheckClusterMembership is [Client.CheckMembership] for the data of one cluster.
// It may also return the Redis error that has prevented the check.
func (c *Client) CheckClusterMembership(cluster string) error {
	m := c.membership
	m.mu.Lock()
	defer m.mu.Unlock()
	if result := m.results[m.verifiers[cluster]]; result != nil && !m.excluded {
		return result
	}
	return m.check()
}

func (m *membership) check() error {
	switch {
	case m.excluded:
		return ErrOtherFleet
	case m.waiting:
		return ErrUnverified
	default:
		return nil
	}
}

// errNoResult is the initial result of a verifier.
var errNoResult = pendingError{errors.New("the cluster has not been compared with the other gateways' yet")}

// pendingError is the reason why a verifier has no first result yet.
type pendingError struct{ error }

// Verifier returns the verifier of a cluster: the one that Join has left, or else a new one
// in place of any earlier one of that name. The caller must run and close it.
func (c *Client) Verifier(endpoint Endpoint, log *slog.Logger) *Verifier {
	m := c.membership
	v := newVerifier(m, endpoint, log)
	m.mu.Lock()
	defer m.mu.Unlock()
	old := m.verifiers[endpoint.Name]
	if old != nil && old.key == v.key && old.provisional {
		old.endpoint, old.provisional = endpoint, false
		return old
	}
	m.dropResult(old)
	m.verifiers[endpoint.Name], m.results[v] = v, errNoResult
	return v
}

// Close forgets a cluster that has left the fleet. Call it after Run has returned.
func (v *Verifier) Close() {
	m := v.membership
	m.mu.Lock()
	defer m.mu.Unlock()
	if name := v.endpoint.Name; m.verifiers[name] == v {
		delete(m.verifiers, name)
		m.dropResult(v)
		m.updateState()
	}
}

// dropResult forgets a verifier's result, unless that excludes the gateway. An exclusion empties the registry, so if it
// ended with the removal of a registered cluster, that cluster would come back, in a loop. The caller holds the lock.
func (m *membership) dropResult(v *Verifier) {
	if !errors.Is(m.results[v], ErrOtherFleet) {
		delete(m.results, v)
	}
}

// record stores a verifier's result, and reports whether it has changed.
func (m *membership) record(v *Verifier, result error) (changed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	old, current := m.results[v]
	if !current || errors.Is(old, result) {
		return false
	}
	m.results[v] = result
	m.updateState()
	return true
}

// recordFailure stores why a verifier has no result. An existing result is kept through an outage.
func (m *membership) recordFailure(v *Verifier, cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, pending := errors.AsType[pendingError](m.results[v]); pending {
		m.results[v] = pendingError{cause}
	}
}

// updateState derives waiting and excluded from the results. The caller holds the lock.
func (m *membership) updateState() {
	allowed := true
	m.excluded = false
	for _, result := range m.results {
		allowed = allowed && result == nil
		m.excluded = m.excluded || errors.Is(result, ErrOtherFleet)
	}
	m.waiting = m.excluded || m.waiting && !allowed
}

// mayReport reports whether this replica may store identity reports. Those of an excluded one would keep the older fleet from restarting.
func (m *membership) mayReport() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !m.excluded && !m.observer
}

// since returns when this replica first reached Redis. It is the same for all clusters, so that two fleets cannot exclude each other.
func (m *membership) since(ctx context.Context) (int64, error) {
	if m.firstContact.Load() == 0 {
		now, err := WithTimeout(ctx, func(ctx context.Context) (time.Time, error) { return m.client.Time(ctx).Result() })
		if err != nil {
			return 0, err
		}
		m.firstContact.CompareAndSwap(0, now.UnixMicro())
	}
	return m.firstContact.Load(), nil
}
