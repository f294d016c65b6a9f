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

// joinWithin bounds how long [Client.Join] holds up a start. A dispute that takes longer is decided while the gateway serves.
const joinWithin = 6 * time.Second

// These say why a gateway may not use what Redis holds.
var (
	// ErrUnverified is temporary.
	ErrUnverified = errors.New("it is not yet known whether the other gateways on this Redis serve the same clusters; " +
		"if they are another fleet, give each a --redis-prefix of its own")
	// ErrOtherFleet means that the gateway works as if it had no Redis.
	ErrOtherFleet = errors.New("another fleet uses this Redis and prefix; give each a --redis-prefix of its own")
)

// membership decides whether this gateway belongs to the fleet that uses a prefix.
//
// Each replica claims, for each of its clusters' addresses, which cluster it finds
// there. Of two fleets whose claims disagree, the one that came later is excluded.
type membership struct {
	client *Client
	id     string
	// firstContact is Redis' time when this replica first reached it, in microseconds.
	firstContact atomic.Int64

	mu sync.Mutex
	// claimants holds the one of each cluster by name, and verdicts why its cluster may not be shared, if so.
	claimants map[string]*claimant
	verdicts  map[*claimant]error
	// waiting is set from Join until every claim has been allowed at once, and excluded while any is lost.
	waiting, excluded bool
	visitor           bool
}

func newMembership(client *Client) *membership {
	return &membership{client: client, id: rand.Text(), claimants: map[string]*claimant{}, verdicts: map[*claimant]error{}}
}

// JoinOptions configures [Client.Join].
type JoinOptions struct {
	// Endpoints are the clusters that are known without the registry.
	Endpoints []Endpoint
	// Observer is set for a process that shares no cluster. It leaves no claim, and keeps the verdict of Join.
	Observer bool
	Logger   *slog.Logger
}

// Join finds out whether the gateways that already use the prefix are of the same fleet. Call it
// once, before anything is read from Redis. It contacts a cluster only if another gateway has its address.
func (c *Client) Join(ctx context.Context, opts JoinOptions) {
	m := c.membership
	var claimants []*claimant
	for _, endpoint := range opts.Endpoints {
		claimant := m.claimantFor(endpoint, opts.Logger)
		claimant.provisional = true
		claimants = append(claimants, claimant)
	}
	m.mu.Lock()
	m.waiting, m.visitor = len(claimants) > 0, opts.Observer
	m.mu.Unlock()

	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithTimeout(ctx, joinWithin)
	defer cancel()
	for _, claimant := range claimants {
		running.Go(func() { claimant.run(ctx) })
	}
	for _, claimant := range claimants {
		select {
		case <-claimant.settled:
		case <-ctx.Done():
		}
	}
}

// CheckMembership returns [ErrUnverified] or [ErrOtherFleet] while what Redis holds is not this gateway's to use.
func (c *Client) CheckMembership() error {
	m := c.membership
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.barred()
}

// CheckClusterMembership is [Client.Barred] for what Redis holds of one cluster. It may also give the failure that has prevented a verdict.
func (c *Client) CheckClusterMembership(cluster string) error {
	m := c.membership
	m.mu.Lock()
	defer m.mu.Unlock()
	if verdict := m.verdicts[m.claimants[cluster]]; verdict != nil && !m.excluded {
		return verdict
	}
	return m.barred()
}

func (m *membership) barred() error {
	switch {
	case m.excluded:
		return ErrOtherFleet
	case m.waiting:
		return ErrUnverified
	default:
		return nil
	}
}

// errNoVerdict is the verdict of a claimant that has had none yet.
var errNoVerdict = undecided{errors.New("the cluster has not been compared with the other gateways' yet")}

// undecided is what has kept a claimant from its first verdict.
type undecided struct{ error }

// claimantFor returns the claimant of a cluster. It goes on from the one that Join has left, if any.
func (m *membership) claimantFor(endpoint Endpoint, log *slog.Logger) *claimant {
	c := newClaimant(m, endpoint, log)
	m.mu.Lock()
	defer m.mu.Unlock()
	old := m.claimants[endpoint.Name]
	if old != nil && old.key == c.key && old.provisional {
		old.checker.endpoint, old.provisional = endpoint, false
		return old
	}
	m.dropVerdict(old)
	m.claimants[endpoint.Name], m.verdicts[c] = c, errNoVerdict
	return c
}

// remove forgets the claimant of a cluster that has left the fleet.
func (m *membership) remove(c *claimant) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if name := c.checker.endpoint.Name; m.claimants[name] == c {
		delete(m.claimants, name)
		m.dropVerdict(c)
		m.review()
	}
}

// dropVerdict forgets a claimant's verdict, unless that excludes the gateway. An exclusion empties the registry, so one
// that ended with a registered cluster would bring that cluster back, over and over. The caller holds the lock.
func (m *membership) dropVerdict(c *claimant) {
	if !errors.Is(m.verdicts[c], ErrOtherFleet) {
		delete(m.verdicts, c)
	}
}

// record stores a claimant's verdict, and reports whether it is a new one.
func (m *membership) record(c *claimant, verdict error) (changed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	old, current := m.verdicts[c]
	if !current || errors.Is(old, verdict) {
		return false
	}
	m.verdicts[c] = verdict
	m.review()
	return true
}

// recordFailure notes why a claimant has no verdict. One that it has stays through an outage.
func (m *membership) recordFailure(c *claimant, cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, none := errors.AsType[undecided](m.verdicts[c]); none {
		m.verdicts[c] = undecided{cause}
	}
}

// review draws the conclusion from all verdicts. The caller holds the lock.
func (m *membership) review() {
	allowed := true
	m.excluded = false
	for _, verdict := range m.verdicts {
		allowed = allowed && verdict == nil
		m.excluded = m.excluded || errors.Is(verdict, ErrOtherFleet)
	}
	m.waiting = m.excluded || m.waiting && !allowed
}

// mayClaim reports whether this replica's claims count. Those of an excluded one would keep the senior fleet from restarting.
func (m *membership) mayClaim() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !m.excluded && !m.visitor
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
