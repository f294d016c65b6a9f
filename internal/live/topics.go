package live

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetgraph/fleetgraph/cache"
)

type topicSet = sets.Set[cache.Topic]

// withoutCovered drops the topics of records whose whole table is among the topics too.
func withoutCovered(topics []cache.Topic) []cache.Topic {
	// whole has the topic of all records for each table, and read the tables for which that is among the topics.
	whole, read := map[cache.Topic]cache.Topic{}, topicSet{}
	for _, topic := range topics {
		table := topic.Table()
		if table == topic.Cluster() {
			continue
		}
		if whole[table] == 0 {
			whole[table] = topic.AllRecords()
		}
		if topic == whole[table] {
			read.Insert(table)
		}
	}
	return slices.DeleteFunc(topics, func(topic cache.Topic) bool { return read.Has(topic.Table()) && topic != whole[topic.Table()] })
}

// touchedTopics is the topics that some logs touch. A change to a record has
// dozens, so those of a table are computed only once one of them is asked for.
type touchedTopics struct {
	logs   map[string][]cache.Change
	topics topicSet
	// pending holds, under their [cache.TableTopic], the tables whose changes are not yet expanded.
	pending map[cache.Topic][]pendingTable
	// expanded counts the changes to records whose topics are known, up to limit.
	expanded, limit int
	// exhausted is set once a question went unanswered because of the limit.
	exhausted bool
}

type pendingTable struct {
	table
	changes int
}

func newTouchedTopics(snapshot *cache.Snapshot, logs map[string][]cache.Change, limit int) *touchedTopics {
	t := &touchedTopics{logs: logs, topics: topicSet{}, pending: map[cache.Topic][]pendingTable{}, limit: limit}
	// A cursor does not say what time it was, and history is in no log.
	t.topics[cache.TimeTopic()] = struct{}{}
	for _, cluster := range snapshot.Clusters {
		t.topics[cache.HistoryTopic(cluster.Name)] = struct{}{}
	}
	for cluster, log := range logs {
		var tables []pendingTable
		for _, change := range log {
			if change.Type != cache.RecordChanged {
				t.expand(cluster, change)
				continue
			}
			i := slices.IndexFunc(tables, func(p pendingTable) bool { return p.kind == change.Kind })
			if i < 0 {
				i, tables = len(tables), append(tables, pendingTable{table: table{cluster, change.Kind}})
			}
			tables[i].changes++
		}
		for _, p := range tables {
			topic := cache.TableTopic(cluster, p.kind)
			t.pending[topic] = append(t.pending[topic], p)
		}
	}
	return t
}

func (t *touchedTopics) expand(cluster string, change cache.Change) {
	for topic := range change.Topics(cluster) {
		t.topics[topic] = struct{}{}
	}
}

// has reports whether a topic was touched. Beyond the limit it says that it was.
func (t *touchedTopics) has(topic cache.Topic) bool {
	if tables := t.pending[topic.Table()]; tables != nil {
		for _, p := range tables {
			if t.exhausted || t.expanded+p.changes > t.limit {
				t.exhausted = true
				return true
			}
			t.expanded += p.changes
			for _, change := range t.logs[p.cluster] {
				if change.Type == cache.RecordChanged && change.Kind == p.kind {
					t.expand(p.cluster, change)
				}
			}
		}
		delete(t.pending, topic.Table())
	}
	return t.topics.Has(topic)
}

func (t *touchedTopics) hasAny(topics []cache.Topic) bool { return slices.ContainsFunc(topics, t.has) }
