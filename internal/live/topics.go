package live

import (
	"maps"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
)

type topicSet map[cache.Topic]struct{}

func setOf(topics []cache.Topic) topicSet {
	s := make(topicSet, len(topics))
	for _, topic := range topics {
		s[topic] = struct{}{}
	}
	return s
}

func (s topicSet) list() []cache.Topic { return slices.Collect(maps.Keys(s)) }

func (s topicSet) has(topic cache.Topic) bool {
	_, ok := s[topic]
	return ok
}

// touchedTopics is the topics that some logs touch. A change to a record has
// dozens, so those of a table are worked out only once one of them is asked for.
type touchedTopics struct {
	logs   map[string][]cache.Change
	topics topicSet
	// pending holds, under their [cache.TableTopic], the tables whose changes are not yet digested.
	pending map[cache.Topic][]pendingTable
	// digested counts the changes to records whose topics are known, up to limit.
	digested, limit int
	// exhausted is set once a question went unanswered because of the limit.
	exhausted bool
}

type pendingTable struct {
	table
	changes int
}

func newTouchedTopics(snapshot *cache.Snapshot, logs map[string][]cache.Change, limit int) *touchedTopics {
	t := &touchedTopics{logs: logs, topics: topicSet{}, pending: map[cache.Topic][]pendingTable{}, limit: limit}
	// A mark does not say what time it was, and history is in no log.
	t.topics[cache.TimeTopic()] = struct{}{}
	for _, cluster := range snapshot.Clusters {
		t.topics[cache.HistoryTopic(cluster.Name)] = struct{}{}
	}
	for cluster, log := range logs {
		var tables []pendingTable
		for _, change := range log {
			if change.Subject != cache.RecordChanged {
				t.digest(cluster, change)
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

func (t *touchedTopics) digest(cluster string, change cache.Change) {
	for topic := range change.Topics(cluster) {
		t.topics[topic] = struct{}{}
	}
}

// has reports whether a topic was touched. Beyond the limit it says that it was.
func (t *touchedTopics) has(topic cache.Topic) bool {
	if tables := t.pending[topic.Table()]; tables != nil {
		for _, p := range tables {
			if t.exhausted || t.digested+p.changes > t.limit {
				t.exhausted = true
				return true
			}
			t.digested += p.changes
			for _, change := range t.logs[p.cluster] {
				if change.Subject == cache.RecordChanged && change.Kind == p.kind {
					t.digest(p.cluster, change)
				}
			}
		}
		delete(t.pending, topic.Table())
	}
	return t.topics.has(topic)
}

func (t *touchedTopics) hasAny(topics []cache.Topic) bool { return slices.ContainsFunc(topics, t.has) }
