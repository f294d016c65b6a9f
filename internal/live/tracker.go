package live

import (
	"context"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// MaxObjects is the most objects that one subscription follows.
const MaxObjects = 250_000

// entry is what a feed knows of one object. It is immutable.
type entry struct {
	ref    view.Ref
	record *cache.Record
	// matches is false for an object that is tracked only because a change
	// elsewhere could make it match.
	matches     bool
	fingerprint fingerprint
	// deciding is what was read to tell whether it matches, and shown what was
	// read to resolve the selection; both besides the record itself.
	deciding, shown []cache.Topic
}

// held returns the record that subscribers hold for e, which may be nil.
func (e *entry) held() *cache.Record {
	if e == nil || !e.matches {
		return nil
	}
	return e.record
}

// tracker holds a feed's entries, and finds them by what they read.
type tracker struct {
	entries map[view.Ref]*entry
	readers map[cache.Topic]map[*entry]struct{}
	// changed lists the topics that gained their first reader or lost their last.
	changed []cache.Topic
}

func (t *tracker) reads(topic cache.Topic) bool { return t.readers[topic] != nil }

func (t *tracker) takeChanged() []cache.Topic {
	changed := t.changed
	t.changed = nil
	return changed
}

// set replaces an object's entry, or with nil forgets the object.
func (t *tracker) set(ref view.Ref, next *entry) {
	old := t.entries[ref]
	if next == nil {
		delete(t.entries, ref)
	} else {
		t.entries[ref] = next
		for _, topic := range slices.Concat(next.deciding, next.shown) {
			if t.readers[topic] == nil {
				t.readers[topic] = map[*entry]struct{}{}
				t.changed = append(t.changed, topic)
			}
			t.readers[topic][next] = struct{}{}
		}
	}
	if old == nil {
		return
	}
	for _, topic := range slices.Concat(old.deciding, old.shown) {
		if delete(t.readers[topic], old); len(t.readers[topic]) == 0 {
			delete(t.readers, topic)
			t.changed = append(t.changed, topic)
		}
	}
}

// affected adds to refs the objects that read any of the topics.
func (t *tracker) affected(refs map[view.Ref]struct{}, topics topicSet) {
	for topic := range topics {
		for e := range t.readers[topic] {
			refs[e.ref] = struct{}{}
		}
	}
}

// update looks again at the objects that the news may concern.
func (f *feed) update(ctx context.Context, list *view.List, at moment, news news) (*changeSet, error) {
	t := &f.tracker
	if t.entries == nil {
		t.entries, t.readers = map[view.Ref]*entry{}, map[cache.Topic]map[*entry]struct{}{}
	}
	suspects := map[view.Ref]struct{}{}
	for ref := range news.records {
		suspects[ref] = struct{}{}
	}
	t.affected(suspects, news.topics)
	if news.everything || news.topics.meets(f.shape) {
		t.rescan(suspects, list, news.everything)
	}

	changes := &changeSet{}
	for ref := range suspects {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		old := t.entries[ref]
		next, err := f.examine(ctx, list, at, ref, list.Current(ref))
		if err != nil {
			return nil, err
		}
		changes.add(list, fate{ref, old.held(), news.records[ref], next.matches, old != nil && old.fingerprint != next.fingerprint})
		if !next.matches && len(next.deciding) == 0 {
			next = nil
		}
		if t.set(ref, next); len(t.entries) > MaxObjects {
			return nil, view.OverLimit("a subscription follows at most %d objects: narrow its filter", MaxObjects)
		}
	}
	return changes, list.Err()
}

// rescan adds to suspects whatever differs between the entries and the list's
// ranges, or with all everything in either.
func (t *tracker) rescan(suspects map[view.Ref]struct{}, list *view.List, all bool) {
	same := map[*entry]bool{}
	for ref, record := range list.Candidates() {
		if e := t.entries[ref]; e != nil && e.record == record && !all {
			same[e] = true
		} else {
			suspects[ref] = struct{}{}
		}
	}
	for ref, e := range t.entries {
		if !same[e] {
			suspects[ref] = struct{}{}
		}
	}
}

// examine finds out whether a record, which may be nil, is in the list, and what it looks like if so.
func (f *feed) examine(ctx context.Context, list *view.List, at moment, ref view.Ref, record *cache.Record) (*entry, error) {
	v := f.op.newView(ctx, at.snapshot)
	e := &entry{ref: ref, record: record, matches: list.Matches(v, ref, record)}
	e.deciding = v.Topics()
	if f.noteDemands(v); !e.matches {
		return e, v.Err()
	}
	v = f.op.newView(ctx, at.snapshot)
	e.fingerprint = fingerprintOf(f.op.render(ctx, v, Payload{}, []delta{{Modified, ref, record}}).response)
	e.shown = v.Topics()
	f.noteDemands(v)
	return e, nil
}
