package live

import (
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// maxObjects is the most objects that one subscription follows.
const maxObjects = 250_000

// table names one kind in one cluster.
type table struct {
	cluster string
	kind    cache.Kind
}

// entry is what a change stream knows of one object. It is immutable once the tracker has it.
type entry struct {
	table  *table
	record *cache.Record
	// reads is nil if it depends on nothing but its record.
	reads       *reads
	fingerprint fingerprint
	// weight is the part of a full payload that it takes.
	weight float32
	// matches is false for an object that is tracked only because a change
	// elsewhere could make it match.
	matches bool
}

// reads is what was read for an object, besides its own record.
type reads struct {
	// filterTopics were read to evaluate the filter, and selectionTopics to resolve the selection.
	filterTopics, selectionTopics []cache.Topic
	demands                       []*demandUse
}

// demandUse counts the entries that use an on-demand kind.
type demandUse struct {
	view.Demand
	entries int
	// awaited is whether the latest of them lacked the kind for now.
	awaited bool
}

func (e *entry) ref() view.Ref {
	ref := view.Ref{Cluster: e.table.cluster, Kind: e.table.kind}
	if ref.Kind != view.ClusterKind.GroupKind {
		ref.Key = *e.record.Key
	}
	return ref
}

// sentRecord returns the record that subscribers hold for e, which may be nil.
func (e *entry) sentRecord() *cache.Record {
	if e == nil || !e.matches {
		return nil
	}
	return e.record
}

// topics yields all that was read. The receiver may be nil.
func (r *reads) topics(yield func(cache.Topic) bool) {
	if r == nil {
		return
	}
	for _, topics := range [...][]cache.Topic{r.filterTopics, r.selectionTopics} {
		for _, topic := range topics {
			if !yield(topic) {
				return
			}
		}
	}
}

// tracker holds a change stream's entries, and indexes them by the topics that they read.
type tracker struct {
	tables  map[table]*trackedTable
	readers map[cache.Topic]map[*entry]struct{}
	demands map[view.Demand]*demandUse
	// sweeps are by cluster.
	sweeps map[string]*sweep
	// changed lists the topics that gained their first reader or lost their last.
	changed []cache.Topic
	// entries and reads count those of all tables.
	entries, reads int
	// listed caches the entries for checkpoints. It is nil if they have changed since.
	listed *entryList
}

// trackedTable saves each entry a copy of its table's name.
type trackedTable struct {
	name    *table
	entries map[cache.Key]*entry
}

func newTracker() *tracker {
	return &tracker{
		tables: map[table]*trackedTable{}, readers: map[cache.Topic]map[*entry]struct{}{},
		demands: map[view.Demand]*demandUse{}, sweeps: map[string]*sweep{},
	}
}

// bytes estimates the tracker's memory.
func (t *tracker) bytes() int {
	return entryBytes*t.entries + readBytes*t.reads + topicBytes*len(t.readers)
}

func (t *tracker) get(ref view.Ref) *entry {
	if tracked := t.tables[table{ref.Cluster, ref.Kind}]; tracked != nil {
		return tracked.entries[ref.Key]
	}
	return nil
}

// clusters returns those that have an entry or a sweep.
func (t *tracker) clusters() sets.Set[string] {
	clusters := sets.KeySet(t.sweeps)
	for name := range t.tables {
		clusters.Insert(name.cluster)
	}
	return clusters
}

// in yields the entries of a cluster.
func (t *tracker) in(cluster string) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for name, tracked := range t.tables {
			if name.cluster != cluster {
				continue
			}
			for _, e := range tracked.entries {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// put replaces an object's entry.
func (t *tracker) put(ref view.Ref, x evaluation) {
	name := table{ref.Cluster, ref.Kind}
	tracked := t.tables[name]
	if tracked == nil {
		tracked = &trackedTable{name: &name, entries: map[cache.Key]*entry{}}
		t.tables[name] = tracked
	}
	next := &entry{table: tracked.name, record: x.record, fingerprint: x.fingerprint, weight: x.weight, matches: x.matches}
	if len(x.filterTopics)+len(x.selectionTopics)+len(x.demands) > 0 {
		next.reads = &reads{filterTopics: slices.Clone(x.filterTopics), selectionTopics: slices.Clone(x.selectionTopics), demands: t.use(x.demands)}
	}
	t.retain(next)
	if old := tracked.entries[ref.Key]; old != nil {
		t.release(old)
	} else {
		t.entries++
	}
	tracked.entries[ref.Key] = next
	t.listed = nil
}

// retain indexes an entry by what it read.
func (t *tracker) retain(e *entry) {
	for topic := range e.reads.topics {
		if t.readers[topic] == nil {
			t.readers[topic] = map[*entry]struct{}{}
			t.changed = append(t.changed, topic)
		}
		t.readers[topic][e] = struct{}{}
		t.reads++
	}
}

// forget drops an object's entry, if it has one.
func (t *tracker) forget(ref view.Ref) {
	old := t.get(ref)
	if old == nil {
		return
	}
	t.release(old)
	t.entries--
	entries := t.tables[*old.table].entries
	delete(entries, ref.Key)
	if len(entries) == 0 {
		delete(t.tables, *old.table)
	}
	t.listed = nil
}

func (t *tracker) use(demands map[view.Demand]bool) (uses []*demandUse) {
	for demand, awaited := range demands {
		use := t.demands[demand]
		if use == nil {
			use = &demandUse{Demand: demand}
			t.demands[demand] = use
		}
		use.entries, use.awaited = use.entries+1, awaited
		uses = append(uses, use)
	}
	return uses
}

// release undoes retain and use.
func (t *tracker) release(old *entry) {
	if old.reads == nil {
		return
	}
	for topic := range old.reads.topics {
		t.reads--
		delete(t.readers[topic], old)
		if len(t.readers[topic]) == 0 {
			delete(t.readers, topic)
			t.changed = append(t.changed, topic)
		}
	}
	for _, use := range old.reads.demands {
		use.entries--
		if use.entries == 0 {
			delete(t.demands, use.Demand)
		}
	}
}

func (t *tracker) takeChanged() []cache.Topic {
	changed := t.changed
	t.changed = nil
	return changed
}
