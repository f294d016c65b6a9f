package redis

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/fleetgraph/fleetgraph/cache"
)

const (
	// claimFormat is apart from the cache's version, since replicas of all versions share the registry and the history.
	claimFormat = 1
	// claimEvery is how often a claim is renewed, and claimTTL how long it lasts.
	claimEvery, claimTTL = time.Second, 5 * time.Second
	// disputeEvery is the pace of claims and checks while two claims disagree.
	disputeEvery = 250 * time.Millisecond
	// disputeFor is how long that pace is kept. A replica that is cut off from a rebuilt cluster may disagree for hours.
	disputeFor = 10 * time.Second
)

var (
	//go:embed claim.lua
	claimSource string
	claimScript = goredis.NewScript(claimSource)
)

// claim is a replica's statement of which cluster it finds at an address.
type claim struct {
	origin
	// Since is when its fleet first used Redis, in microseconds of Redis' clock. Replicas that agree take the earliest.
	Since int64 `json:"since"`
	// Confirmations rises whenever the cluster has given the identity again.
	Confirmations uint64 `json:"confirmations"`
}

// vouchesFor reports whether two claims are known to be of one cluster, by equally strong evidence.
func (c claim) vouchesFor(other claim) bool {
	return cache.HasUID(c.Identity) == cache.HasUID(other.Identity) && cache.SameIdentity(c.Identity, other.Identity)
}

// mayBeRotation reports whether two claims may differ only because a cluster is changing its certificate authority.
// Its clients then trust both the old and the new one, and its API servers change over one by one.
func (c claim) mayBeRotation(other claim) bool {
	return c.Authority != "" && c.Authority == other.Authority && (!cache.HasUID(c.Identity) || !cache.HasUID(other.Identity))
}

// dispute is a disagreement with a senior claim.
//
// It does not show two fleets yet: the cluster may have been rebuilt, and one side
// not have noticed. But one address cannot give new connections one identity, then the other, and then both again.
type dispute struct {
	own, rival claim
	// answered is this replica's count of confirmations once the rival had confirmed its identity anew, or else zero.
	answered uint64
}

// proves follows the dispute, and reports whether both identities have now been confirmed in turn.
func (d *dispute) proves(own, rival claim) bool {
	if own.Identity != d.own.Identity || rival.Identity != d.rival.Identity {
		*d = dispute{own: own, rival: rival}
	}
	// The first confirmation may come from a check that was already under way. The second began later.
	if d.answered == 0 && rival.Confirmations >= d.rival.Confirmations+2 {
		d.answered = own.Confirmations
	}
	return d.answered > 0 && own.Confirmations >= d.answered+2
}

// arbiter decides from the claims on one address whether this replica may share what Redis holds for it.
type arbiter struct {
	since    int64
	disputes map[string]*dispute
	// lostTo is the Since of a fleet that was shown to have another cluster, or else zero. It stays
	// when that fleet's claims are gone, since a fleet that restarts must find its registry untouched.
	lostTo int64
}

// judge returns nil, [ErrUnverified] or [ErrOtherFleet], and whether any claim disagrees.
func (a *arbiter) judge(own claim, others map[string]claim) (disputed bool, verdict error) {
	for _, other := range others {
		if other.vouchesFor(own) {
			a.since = min(a.since, other.Since)
		}
	}
	if a.since <= a.lostTo {
		// The senior fleet has come to the same cluster, as when an address moves from one to another.
		a.lostTo = 0
	}
	before := a.disputes
	a.disputes = map[string]*dispute{}
	for id, other := range others {
		if own.agrees(other.origin) {
			continue
		}
		disputed = true
		if other.Since >= a.since {
			continue
		}
		a.disputes[id] = cmp.Or(before[id], &dispute{})
		if a.disputes[id].proves(own, other) && !own.mayBeRotation(other) {
			a.lostTo = other.Since
		}
	}
	switch {
	case a.lostTo != 0:
		return disputed, ErrOtherFleet
	case len(a.disputes) > 0:
		return disputed, ErrUnverified
	default:
		return disputed, nil
	}
}

// claimant keeps up this replica's claim on one address.
type claimant struct {
	membership *membership
	checker    *checker
	key        string
	log        *slog.Logger
	// provisional is set from [Client.Join] until a [Share] takes the claimant over.
	provisional bool

	arbiter arbiter
	// disputedAt is when the claims began to disagree, or zero while they agree.
	disputedAt time.Time
	// settled is closed once a verdict allows sharing or excludes it, or Redis has failed.
	settled chan struct{}
	settle  func()
}

func newClaimant(m *membership, endpoint Endpoint, log *slog.Logger) *claimant {
	c := &claimant{
		membership: m, checker: newChecker(endpoint), key: m.client.Key(claimFormat, addressTag(endpoint.Name, endpoint.Server), "claims"),
		log: log.With("cluster", endpoint.Name), settled: make(chan struct{}),
	}
	c.settle = sync.OnceFunc(func() { close(c.settled) })
	return c
}

// run checks the cluster and renews the claim until ctx ends.
func (c *claimant) run(ctx context.Context) {
	var checking sync.WaitGroup
	defer checking.Wait()
	checking.Go(func() { c.checker.run(ctx) })
	for {
		pause := c.round(ctx)
		select {
		case <-ctx.Done():
			return
		case <-c.checker.checked:
		case <-time.After(pause):
		}
	}
}

// awaitVerdict starts the checks, and waits a few seconds at most for the first one and for a verdict.
func (c *claimant) awaitVerdict(ctx context.Context) {
	c.checker.refresh(checkEvery)
	await(ctx, c.checker.firstEnded, firstCheckWithin)
	await(ctx, c.settled, Timeout)
}

func await(ctx context.Context, done <-chan struct{}, limit time.Duration) {
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(limit):
	}
}

// round renews the claim, records a verdict, and returns the time until the next round.
func (c *claimant) round(ctx context.Context) time.Duration {
	found := c.checker.findings()
	own, others, err := c.exchange(ctx, found)
	switch {
	case ctx.Err() != nil:
		return 0
	case err != nil:
		c.membership.recordFailure(c, err)
		c.settle()
		return claimEvery
	case len(others) > 0 && !found.tried():
		c.checker.refresh(checkEvery)
		return disputeEvery
	}
	disputed, verdict := c.arbiter.judge(own, others)
	c.checker.disputed.Store(disputed && c.arbiter.lostTo == 0)
	changed := c.membership.record(c, verdict)
	if changed {
		c.report(verdict)
	}
	if len(c.arbiter.disputes) == 0 || c.arbiter.lostTo != 0 {
		c.settle()
	}
	switch {
	case !disputed:
		c.disputedAt = time.Time{}
	case c.disputedAt.IsZero():
		c.disputedAt = time.Now()
	}
	if disputed && c.arbiter.lostTo == 0 && time.Since(c.disputedAt) < disputeFor {
		c.checker.refresh(disputeEvery)
		return disputeEvery
	}
	return claimEvery
}

func (c *claimant) report(verdict error) {
	switch {
	case c.arbiter.lostTo != 0:
		c.log.Error("another fleet uses this Redis and prefix, and has a different cluster of this name and URL; " +
			"this gateway shares no cache, history or registry until it is restarted with a --redis-prefix of its own")
	case verdict != nil:
		c.log.Info("another gateway on this Redis finds a different cluster at this name and URL; checking whether it was rebuilt, or there are two fleets")
	}
}

// exchange stores this replica's claim, unless it is to leave none, and returns it with the others by replica.
func (c *claimant) exchange(ctx context.Context, found findings) (own claim, others map[string]claim, err error) {
	since, err := c.membership.since(ctx)
	if err != nil {
		return claim{}, nil, err
	}
	c.arbiter.since = cmp.Or(c.arbiter.since, since)
	own = claim{found.origin, c.arbiter.since, found.confirmations}
	var text []byte
	if c.membership.mayClaim() {
		text, _ = json.Marshal(own) // Strings and numbers always encode.
	}
	others, err = c.store(ctx, text)
	return own, others, err
}

func (c *claimant) store(ctx context.Context, text []byte) (map[string]claim, error) {
	reply, err := WithTimeout(ctx, func(ctx context.Context) ([]string, error) {
		return claimScript.Run(ctx, c.membership.client, []string{c.key}, c.membership.id, text, claimTTL.Milliseconds()).StringSlice()
	})
	if err != nil {
		return nil, err
	}
	others := map[string]claim{}
	for i := 0; i+1 < len(reply); i += 2 {
		var other claim
		if err := json.Unmarshal([]byte(reply[i+1]), &other); err != nil {
			return nil, fmt.Errorf("a claim in %s: %w", c.key, err)
		}
		others[reply[i]] = other
	}
	return others, nil
}

// withdraw removes the claim. If that fails, it runs out by itself.
func (c *claimant) withdraw(ctx context.Context) { _, _ = c.store(ctx, nil) }
