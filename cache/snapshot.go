package cache

import (
	"cmp"
	"slices"
	"time"
)

// Snapshot is the whole fleet at one moment. It is immutable.
type Snapshot struct {
	// Clusters is sorted by name.
	Clusters []*Cluster
	// Groups is in no cluster's log. Compare digests to detect a change.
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

// History is the clusters' usage history. It is immutable. Each snapshot carries one version of it, so that a
// reader sees it consistently, but its changes are in no log.
type History interface {
	// Version changes whenever a cluster's history does.
	Version(cluster string) uint64
}

// HistoryChanged reports whether a cluster's history has changed since an earlier snapshot.
func (s *Snapshot) HistoryChanged(since *Snapshot, cluster string) bool {
	if s.History == nil || since.History == nil {
		return s.History != since.History
	}
	return s.History.Version(cluster) != since.History.Version(cluster)
}
