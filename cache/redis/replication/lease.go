package replication

import (
	"context"
	_ "embed"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/cache/redis"
)

// leaseTTL is how long the clusters of a crashed leader stay unwatched.
const leaseTTL = 5 * time.Second

var (
	//go:embed poll.lua
	pollSource string
	pollScript = goredis.NewScript(pollSource)
)

// leaseMode tells poll.lua what a replica wants to do with the lease. In every mode,
// a replica that reaches the cluster is preferred to one that does not.
type leaseMode string

const (
	// leaseRelease takes no lease, and hands over the one that it holds.
	leaseRelease leaseMode = "release"
	// leaseHold renews the lease, or takes a free one unless another replica holds fewer.
	leaseHold leaseMode = "hold"
	// leaseTake is leaseHold, but takes a free lease however many it holds.
	leaseTake leaseMode = "take"
	// leaseRebalance is leaseHold, but hands the lease to a replica that holds at least two fewer.
	leaseRebalance leaseMode = "rebalance"
	// leaseYield is leaseHold, but hands the lease to a replica that has reached the cluster since this one began to fail.
	leaseYield leaseMode = "yield"
)

// heartbeat is what a replica tells the others in each poll.
type heartbeat struct {
	leases int64
	// reachedAt and failedAt come from its [redis.ProbeStatus].
	reachedAt, failedAt time.Time
}

// millisecondsSince returns -1 for the zero time. Replicas exchange ages, because their clocks may differ.
func millisecondsSince(t time.Time) int64 {
	if t.IsZero() {
		return -1
	}
	return time.Since(t).Milliseconds()
}

// leaderState says what the current holder of the lease has published.
type leaderState string

const (
	// noLeaderData means nothing yet: any data is from an earlier leader, and may be of any age.
	noLeaderData leaderState = ""
	// leaderReady and leaderUnready give the cluster's state in its latest write.
	leaderReady   leaderState = "ready"
	leaderUnready leaderState = "unready"
)

// leaseStatus is the result of a poll.
type leaseStatus struct {
	holder, link string
	leader       leaderState
	origin       redis.Origin
	// wanted holds the collections that other replicas have asked for. Only the holder receives them.
	wanted []cache.Collection
}

// poll sends a heartbeat and the wanted collections, and takes, renews or hands over the lease.
func (s *clusterStore) poll(ctx context.Context, mode leaseMode, beat heartbeat, wants []cache.Collection) (leaseStatus, error) {
	arguments := []any{
		s.replicaID, beat.leases, leaseTTL.Milliseconds(), keepTTL.Milliseconds(), string(mode),
		millisecondsSince(beat.reachedAt), millisecondsSince(beat.failedAt),
	}
	for _, want := range wants {
		arguments = append(arguments, want.Namespace+"/"+want.Kind.String())
	}
	reply, err := redis.WithTimeout(ctx, func(ctx context.Context) ([]string, error) {
		return pollScript.Run(ctx, s.client, s.keys(), arguments...).StringSlice()
	})
	if err != nil {
		return leaseStatus{}, err
	}
	r := leaseStatus{holder: reply[0], link: reply[1], leader: leaderState(reply[2]), origin: redis.Origin{Identity: reply[3], Authority: reply[4]}}
	for _, want := range reply[5:] {
		namespace, kind, _ := strings.Cut(want, "/")
		r.wanted = append(r.wanted, cache.Collection{Kind: schema.ParseGroupKind(kind), Namespace: namespace})
	}
	return r, nil
}
