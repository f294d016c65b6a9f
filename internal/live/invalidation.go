package live

import (
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// An invalidation grows while its execution is busy. It is bounded in objects, and in the bytes of the deleted ones.
const (
	maxInvalidatedRecords = 1 << 16
	maxDeletedBytes       = 32 << 20
)

// invalidation is the changes that have touched a watcher's topics. The zero value is empty.
type invalidation struct {
	topics topicSet
	// records holds, for each object that changed, the last record deleted under its name, or nil.
	records      map[view.Ref]*cache.Record
	deletedBytes int64
	// overflowed means that more objects changed than records holds.
	overflowed bool
	// everything means that anything may have changed, whatever its topics.
	everything bool
}

func (n *invalidation) empty() bool { return len(n.topics) == 0 && !n.everything }

func (n *invalidation) touch(topic cache.Topic) {
	if n.topics == nil {
		n.topics, n.records = topicSet{}, map[view.Ref]*cache.Record{}
	}
	n.topics[topic] = struct{}{}
}

// addChange adds a change that touches a topic, and with byRecord which object it concerns.
func (n *invalidation) addChange(topic cache.Topic, cluster string, change cache.Change, byRecord bool) {
	n.touch(topic)
	if !byRecord || change.Type != cache.RecordChanged || n.overflowed {
		return
	}
	var deleted *cache.Record
	if change.New == nil {
		deleted = change.Old
		n.deletedBytes += change.Bytes()
	}
	n.addRecord(view.Ref{Cluster: cluster, Kind: change.Kind, Key: change.Key()}, deleted)
	n.overflowed = len(n.records) > maxInvalidatedRecords || n.deletedBytes > maxDeletedBytes
}

func (n *invalidation) addRecord(ref view.Ref, deleted *cache.Record) {
	if _, known := n.records[ref]; !known || deleted != nil {
		n.records[ref] = deleted
	}
}

// merge adds a later invalidation to n.
func (n *invalidation) merge(later invalidation) {
	for topic := range later.topics {
		n.touch(topic)
	}
	for ref, deleted := range later.records {
		n.addRecord(ref, deleted)
	}
	n.deletedBytes += later.deletedBytes
	n.overflowed, n.everything = n.overflowed || later.overflowed, n.everything || later.everything
}

// unloggedChanges is what differs between two snapshots without being in their logs.
type unloggedChanges struct {
	// clusters holds the [cache.PresenceTopic] of each in which anything may differ.
	clusters topicSet
	// fleet means that some of those have joined, left or been replaced.
	fleet      bool
	everything bool
}

func (u unloggedChanges) empty() bool { return len(u.clusters) == 0 && !u.everything }

func (u unloggedChanges) touches(topic cache.Topic) bool {
	return u.clusters.Has(topic.Cluster()) || u.fleet && topic == cache.FleetTopic
}

// add records that anything may differ in the cluster of a topic. The clock's topics count as a cluster of their own.
func (u *unloggedChanges) add(topic cache.Topic) {
	if u.clusters == nil {
		u.clusters = topicSet{}
	}
	u.clusters[topic.Cluster()] = struct{}{}
}

// diffSnapshots visits the topics touched between two snapshots, and returns the differences that are in no log.
func diffSnapshots(from, to *cache.Snapshot, visit func(cache.Topic, string, cache.Change)) (u unloggedChanges) {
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
		if to.HistoryChanged(from, cluster.Name) {
			visit(cache.HistoryTopic(cluster.Name), cluster.Name, cache.Change{Type: cache.SamplesChanged})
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

// maxClockStep is the furthest that the clock is followed second by second.
const maxClockStep = time.Minute

// secondsBetween visits the topics of the seconds that began between two
// snapshots. It reports false if the clock has jumped.
func secondsBetween(from, to *cache.Snapshot, visit func(cache.Topic, string, cache.Change)) bool {
	first, last := from.Time.Truncate(time.Second), to.Time.Truncate(time.Second)
	if last.Before(first) || last.Sub(first) > maxClockStep {
		return false
	}
	for second := first.Add(time.Second); !second.After(last); second = second.Add(time.Second) {
		visit(cache.ClockTopic(second), "", cache.Change{Type: cache.SamplesChanged})
	}
	return true
}
