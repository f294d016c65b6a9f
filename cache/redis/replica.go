package redis

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
)

const (
	// wantEvery is how often a follower repeats that it uses a kind.
	wantEvery = 5 * time.Second
	// maxWants bounds the collections that are remembered for one cluster, since callers can make up any number.
	maxWants = 8192
)

// Replica is this process's part in a shared cache. It is safe for concurrent use.
type Replica struct {
	client *Client
	id     string
	log    *slog.Logger

	// leases counts those that it holds.
	leases atomic.Int64
	// cutOff counts the clusters for which Redis cannot be used. In a Redis Cluster that may be only some.
	cutOff atomic.Int64
	// roles holds the Role of each *Share that runs.
	roles sync.Map

	// balancing is held by the one cluster that may be handed over just now.
	balancing  sync.Mutex
	handedOver time.Time
}

// NewReplica returns the replica of a client.
func NewReplica(client *Client, log *slog.Logger) *Replica {
	return &Replica{client: client, id: client.membership.id, log: log}
}

// Cluster is what a replica needs to share one cluster.
type Cluster struct {
	Endpoint
	// Scope stands for the settings that decide what a watch sees. Only replicas with the same one share objects.
	Scope  string
	Writer *cache.Writer
	// Watch fills the writer from the cluster itself until ctx ends, going on from what the writer holds.
	Watch func(ctx context.Context)
	// Want has an on-demand kind or namespace watched, while Watch runs.
	Want func(cache.Collection)
}

// Share is one replica's part in one cluster.
type Share struct {
	replica *Replica
	cluster Cluster
	slot    *slot
	log     *slog.Logger
	// claimant says whether the slot is this fleet's, and checker is its.
	claimant *claimant
	checker  *checker

	mu sync.Mutex
	// wants holds when each kind was last passed on, or zero if it is still to be.
	wants map[cache.Collection]time.Time
}

// Share returns the replica's part in a cluster, which [Share.Run] plays.
func (r *Replica) Share(c Cluster) *Share {
	claimant := r.client.membership.claimantFor(c.Endpoint, r.log)
	return &Share{
		replica: r, cluster: c, slot: newSlot(r.client, r.id, c.Name, c.Server, c.Scope), claimant: claimant, checker: claimant.checker,
		log: r.log.With("cluster", c.Name), wants: map[cache.Collection]time.Time{},
	}
}

// Want asks whichever replica watches the cluster to watch a collection too. It does not wait.
func (s *Share) Want(want cache.Collection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.wants) >= maxWants {
		maps.DeleteFunc(s.wants, func(_ cache.Collection, at time.Time) bool { return !at.IsZero() })
	}
	if time.Since(s.wants[want]) > wantEvery && len(s.wants) < maxWants {
		s.wants[want] = time.Time{}
	}
}

func (s *Share) takeWants() (wants []cache.Collection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for want, passedOn := range s.wants {
		if passedOn.IsZero() {
			wants, s.wants[want] = append(wants, want), time.Now()
		}
	}
	return wants
}
