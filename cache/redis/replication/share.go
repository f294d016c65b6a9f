package replication

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/cache/redis"
)

const (
	// wantInterval is how often a follower tells the leader again that it uses a collection.
	wantInterval = 5 * time.Second
	// maxWants limits the collections remembered for one cluster, because callers can ask for any number.
	maxWants = 8192
)

// Cluster is what a replica needs to share one cluster.
type Cluster struct {
	redis.Endpoint
	// Scope identifies the settings that decide what a watch sees. Only replicas with the same scope share objects.
	Scope  string
	Writer *cache.Writer
	// Watch fills the writer from the cluster until ctx ends, resuming from what the writer holds.
	Watch func(ctx context.Context)
	// Want starts the watch of an on-demand kind or namespace, while Watch runs.
	Want func(cache.Collection)
}

// Share replicates one cluster on one replica.
type Share struct {
	replica *Replica
	cluster Cluster
	store   *clusterStore
	log     *slog.Logger
	// verifier checks that the keys belong to this fleet.
	verifier *redis.Verifier

	mu sync.Mutex
	// wants holds when each collection was last sent to the leader, or zero if it is waiting to be sent.
	wants map[cache.Collection]time.Time
}

// Share returns the replication of a cluster, which [Share.Run] starts.
func (r *Replica) Share(c Cluster) *Share {
	return &Share{
		replica: r, cluster: c, store: newClusterStore(r.client, r.id, c.Name, c.Server, c.Scope), verifier: r.client.Verifier(c.Endpoint, r.log),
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
	if time.Since(s.wants[want]) > wantInterval && len(s.wants) < maxWants {
		s.wants[want] = time.Time{}
	}
}

func (s *Share) takeWants() (wants []cache.Collection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for want, sentAt := range s.wants {
		if sentAt.IsZero() {
			wants, s.wants[want] = append(wants, want), time.Now()
		}
	}
	return wants
}
