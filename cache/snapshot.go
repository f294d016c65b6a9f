package cache

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"
)

// Snapshot is the whole fleet at one moment. It is immutable.
type Snapshot struct {
	// Clusters is sorted by name.
	Clusters []*Cluster
	// Groups are in no cluster's log: compare their digests to notice a change.
	Groups ResourceGroups
	// History is nil if none is kept.
	History History
	// Time is when the snapshot was published.
	Time time.Time

	superseded chan struct{}
}

// Superseded is closed once a newer snapshot is published.
func (s *Snapshot) Superseded() <-chan struct{} { return s.superseded }

// Cluster returns the cluster with this name, or nil.
func (s *Snapshot) Cluster(name string) *Cluster {
	if i, found := s.find(name); found {
		return s.Clusters[i]
	}
	return nil
}

func (s *Snapshot) find(name string) (int, bool) {
	return slices.BinarySearchFunc(s.Clusters, name, func(c *Cluster, name string) int { return cmp.Compare(c.Name, name) })
}

// ClusterState says whether a cluster's data is current.
type ClusterState uint8

// The cluster states.
const (
	// Syncing means that the first lists are still under way.
	Syncing ClusterState = iota
	Ready
	// Stale means that the cluster stopped answering. Its last data is kept.
	Stale
	// Unreachable means that the cluster has never answered.
	Unreachable
)

// ClusterStatus is what is known of a cluster besides its objects.
type ClusterStatus struct {
	Labels  map[string]string
	Profile Profile
	State   ClusterState
	// Message is why the state is not Ready.
	Message string
	// Version is the API server's, such as v1.34.1, once known.
	Version string
	// Identity tells the cluster from others behind the same name or URL. It is empty until the cluster
	// has answered. Compare two with [SameIdentity], not with ==.
	Identity string
	// Catalog is nil until discovery has answered.
	Catalog *Catalog
}

// Cluster is one cluster at one moment. It is immutable.
type Cluster struct {
	Name string
	ClusterStatus
	// LastContact is zero if the cluster has never answered.
	LastContact time.Time
	// Position is that of the log's latest change.
	Position Position
	// Incarnation tells the cluster from earlier ones of its name in this store.
	Incarnation uint64
	// Revision counts the changes that the log does not have. After one, anything may differ.
	Revision uint64

	// ancestors are where earlier epochs were left, latest first. The log runs on through them.
	ancestors []Position
	tables    map[Kind]*Table
	log       changeLog
}

// Table returns the table of a kind, or nil if that kind is not watched.
func (c *Cluster) Table(kind Kind) *Table { return c.tables[kind] }

// Tables yields every watched kind with its table, in no order.
func (c *Cluster) Tables() iter.Seq2[Kind, *Table] { return maps.All(c.tables) }
