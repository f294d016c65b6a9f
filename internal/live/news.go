package live

import (
	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// What is noted for a watcher that is busy is bounded in objects, and in the bytes of the deleted ones.
const (
	maxNewsRecords = 1 << 16
	maxNewsBytes   = 32 << 20
)

// news is what has happened to a watcher's topics. The zero value is nothing.
type news struct {
	topics topicSet
	// records holds, for each object that changed, the last record deleted under its name, or nil.
	records      map[view.Ref]*cache.Record
	deletedBytes int64
	// overflowed means that more objects changed than records holds.
	overflowed bool
	// everything means that anything may have changed, and not only what the topics tell.
	everything bool
}

func (n *news) empty() bool { return len(n.topics) == 0 && !n.everything }

func (n *news) touch(topic cache.Topic) {
	if n.topics == nil {
		n.topics, n.records = topicSet{}, map[view.Ref]*cache.Record{}
	}
	n.topics[topic] = struct{}{}
}

// note adds a change that touches a topic, and with byRecord which object it concerns.
func (n *news) note(topic cache.Topic, cluster string, change cache.Change, byRecord bool) {
	n.touch(topic)
	if !byRecord || change.Subject != cache.RecordChanged || n.overflowed {
		return
	}
	var deleted *cache.Record
	if change.New == nil {
		deleted = change.Old
		n.deletedBytes += change.Bytes()
	}
	n.noteRecord(view.Ref{Cluster: cluster, Kind: change.Kind, Key: change.Key()}, deleted)
	n.overflowed = len(n.records) > maxNewsRecords || n.deletedBytes > maxNewsBytes
}

func (n *news) noteRecord(ref view.Ref, deleted *cache.Record) {
	if _, known := n.records[ref]; !known || deleted != nil {
		n.records[ref] = deleted
	}
}

// add merges later news into n.
func (n *news) add(later news) {
	for topic := range later.topics {
		n.touch(topic)
	}
	for ref, deleted := range later.records {
		n.noteRecord(ref, deleted)
	}
	n.deletedBytes += later.deletedBytes
	n.overflowed, n.everything = n.overflowed || later.overflowed, n.everything || later.everything
}

// unlogged is what differs between two snapshots without being in their logs.
type unlogged struct {
	// clusters holds the [cache.PresenceTopic] of each in which anything may differ.
	clusters topicSet
	// fleet means that some of those have joined, left or been replaced.
	fleet      bool
	everything bool
}

func (u unlogged) empty() bool { return len(u.clusters) == 0 && !u.everything }

func (u unlogged) touches(topic cache.Topic) bool {
	return u.clusters.has(topic.Cluster()) || u.fleet && topic == cache.FleetTopic
}

// add notes that anything may differ in the cluster of a topic. The clock's topics count as a cluster of their own.
func (u *unlogged) add(topic cache.Topic) {
	if u.clusters == nil {
		u.clusters = topicSet{}
	}
	u.clusters[topic.Cluster()] = struct{}{}
}

// between visits the topics touched between two snapshots, and returns what the logs do not tell.
func between(from, to *cache.Snapshot, visit func(cache.Topic, string, cache.Change)) (u unlogged) {
	// Resource groups change too seldom to need any finer grain.
	u.everything = from.Groups.Digest != to.Groups.Digest
	if !secondsBetween(from, to, visit) {
		u.add(cache.TimeTopic())
	}
	stayed := 0
	for i, cluster := range to.Clusters {
		before := clusterAt(from, i, cluster.Name)
		if before == nil || before.Incarnation != cluster.Incarnation {
			u.fleet = true
			u.add(cache.PresenceTopic(cluster.Name))
			continue
		}
		stayed++
		changes, logged := cluster.Since(before.Position)
		if !logged || before.Revision != cluster.Revision {
			u.add(cache.PresenceTopic(cluster.Name))
		}
		if to.HistoryMoved(from, cluster.Name) {
			visit(cache.HistoryTopic(cluster.Name), cluster.Name, cache.Change{Subject: cache.SamplesChanged})
		}
		for _, change := range changes {
			for topic := range change.Topics(cluster.Name) {
				visit(topic, cluster.Name, change)
			}
		}
	}
	if stayed < len(from.Clusters) {
		u.fleet = true
		for _, cluster := range from.Clusters {
			if to.Cluster(cluster.Name) == nil {
				u.add(cache.PresenceTopic(cluster.Name))
			}
		}
	}
	return u
}

// clusterAt finds a cluster that is most likely at index i.
func clusterAt(s *cache.Snapshot, i int, name string) *cache.Cluster {
	if i < len(s.Clusters) && s.Clusters[i].Name == name {
		return s.Clusters[i]
	}
	return s.Cluster(name)
}
