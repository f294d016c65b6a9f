package cache

import (
	"iter"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/tidwall/btree"
)

// TableState says whether a table follows its cluster.
type TableState uint8

// The table states.
const (
	// TableSyncing means that the first list is still under way.
	TableSyncing TableState = iota
	TableReady
	// TableForbidden means that the gateway may not list the kind.
	TableForbidden
	// TableNotServed means that the cluster has no such kind.
	TableNotServed
	// TableFailed means that the kind cannot be listed now. The table keeps what it had.
	TableFailed
)

// TableStatus says how much of a kind a table holds.
type TableStatus struct {
	State TableState
	// Message is why the state is not TableReady.
	Message string
	// OnlyNamespace is set when the gateway may list this namespace and no other.
	OnlyNamespace string
}

// Checkpoint is where a watch can go on from without listing again. The table
// holds every change up to there. The zero value is nowhere.
type Checkpoint struct{ APIVersion, ResourceVersion string }

// Table holds one kind's records in one cluster. It is immutable.
type Table struct {
	TableStatus
	Checkpoint Checkpoint
	// Samples is never nil.
	Samples *Samples

	records *btree.BTreeG[*Record]
	// index points at keys, not records, so that a change of status leaves it alone.
	index  *btree.BTreeG[posting]
	totals *btree.BTreeG[*subtotal]
}

type posting struct {
	term string
	key  *Key
}

func newTree[T any](less func(a, b T) bool) *btree.BTreeG[T] {
	return btree.NewBTreeGOptions(less, btree.Options{Degree: 16, NoLocks: true})
}

func newTable() *Table {
	return &Table{
		Samples: &Samples{},
		records: newTree(func(a, b *Record) bool { return a.Compare(*b.Key) < 0 }),
		index:   newTree(postingLess),
		totals:  newTotalsTree(),
	}
}

func postingLess(a, b posting) bool {
	if c := strings.Compare(a.term, b.term); c != 0 {
		return c < 0
	}
	return a.key.Compare(*b.key) < 0
}

// Get returns the record with this key, or nil.
func (t *Table) Get(key Key) *Record {
	r, _ := t.records.Get(&Record{Key: &key})
	return r
}

// bounds returns a key at or before the range's first, and one after its last.
func (in Range) bounds() (first, past Key) {
	if in.Namespace == "" {
		return Key{}, Key{Namespace: "\xff"}
	}
	return Key{Namespace: in.Namespace}, Key{Namespace: in.Namespace + "\x00"}
}

// All yields the range's records in key order.
func (t *Table) All(in Range) iter.Seq[*Record] { return t.Scan(in, nil, false) }

// Scan yields the range's records in key order, or backward. With from, it
// starts at that key or the nearest one beyond it.
func (t *Table) Scan(in Range, from *Key, backward bool) iter.Seq[*Record] {
	first, past := in.bounds()
	start := first
	if backward {
		start = past
	}
	if from != nil && (from.Compare(start) < 0) == backward {
		start = *from
	}
	inside := func(key *Key) bool { return in.Namespace == "" || key.Namespace == in.Namespace }
	return func(yield func(*Record) bool) {
		if in.Term == "" {
			walk(t.records, &Record{Key: &start}, backward, func(r *Record) bool { return inside(r.Key) && yield(r) })
			return
		}
		probe := &Record{}
		var hint btree.PathHint
		walk(t.index, posting{in.Term, &start}, backward, func(p posting) bool {
			if p.term != in.Term || !inside(p.key) {
				return false
			}
			probe.Key = p.key
			r, _ := t.records.GetHint(probe, &hint)
			return yield(r)
		})
	}
}

func walk[T any](tree *btree.BTreeG[T], from T, backward bool, visit func(T) bool) {
	if backward {
		tree.Descend(from, visit)
	} else {
		tree.Ascend(from, visit)
	}
}

// Count returns the number of records in the range, without visiting them.
func (t *Table) Count(in Range) int {
	first, past := in.bounds()
	switch {
	case in == Range{}:
		return t.records.Len()
	case in.Term == "":
		return rank(t.records, &Record{Key: &past}) - rank(t.records, &Record{Key: &first})
	default:
		return rank(t.index, posting{in.Term, &past}) - rank(t.index, posting{in.Term, &first})
	}
}

// rank returns the number of items before pivot.
func rank[T any](tree *btree.BTreeG[T], pivot T) int {
	return sort.Search(tree.Len(), func(i int) bool {
		item, _ := tree.GetAt(i)
		return !tree.Less(item, pivot)
	})
}

// Suffixes yields what follows prefix in each distinct term that starts with it.
func (t *Table) Suffixes(prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for from, more := prefix, true; more; {
			more = false
			t.index.Ascend(posting{from, &Key{}}, func(p posting) bool {
				rest, ok := strings.CutPrefix(p.term, prefix)
				from, more = p.term+"\x00", ok && yield(rest)
				return false
			})
		}
	}
}

// swap replaces old with next in a writer's private table. Either may be nil.
func (t *Table) swap(old, next *Record) {
	if next == nil {
		t.records.Delete(old)
	} else {
		if old != nil {
			next.Key = old.Key
		}
		t.records.Set(next)
	}
	t.reindex(old, next)
	t.count(old, Totals.Sub)
	t.count(next, Totals.Add)
}

func (t *Table) reindex(old, next *Record) {
	if old != nil && next != nil && old.Shape == next.Shape && old.Node == next.Node {
		return
	}
	for _, term := range old.allTerms() {
		if next == nil || !(Range{Term: term}).Holds(next) {
			t.index.Delete(posting{term, old.Key})
		}
	}
	for _, term := range next.allTerms() {
		if old == nil || !(Range{Term: term}).Holds(old) {
			t.index.Set(posting{term, next.Key})
		}
	}
}

// load fills an empty table. Trees grow much faster in their own order than in any other.
func (t *Table) load(records []*Record) {
	// The sort is stable so that, of a key listed twice, the later version stays.
	slices.SortStableFunc(records, func(a, b *Record) int { return a.Compare(*b.Key) })
	postings := map[string][]*Key{}
	for i, r := range records {
		if i+1 < len(records) && *records[i+1].Key == *r.Key {
			continue
		}
		t.records.Load(r)
		for _, term := range r.allTerms() {
			postings[term] = append(postings[term], r.Key)
		}
	}
	for _, term := range slices.Sorted(maps.Keys(postings)) {
		for _, key := range postings[term] {
			t.index.Load(posting{term, key})
		}
	}
	t.recount()
}

// thaw returns a private table with the content of a published one. Copying a
// tree writes to it, so the trees are built anew.
func (t *Table) thaw() *Table {
	private := newTable()
	private.TableStatus, private.Checkpoint, private.Samples = t.TableStatus, t.Checkpoint, t.Samples
	private.load(t.records.Items())
	return private
}

// shiftsCensus reports whether r has a census term that other lacks, and that count records of its namespace now have.
func (t *Table) shiftsCensus(r, other *Record, count int) bool {
	if r == nil {
		return false
	}
	for suffix := range r.Suffixes(CensusPrefix) {
		if term := CensusPrefix + suffix; (other == nil || !other.HasTerm(term)) && t.Count(Range{term, r.Namespace}) == count {
			return true
		}
	}
	return false
}

// freeze returns a copy that later edits of t leave alone.
func (t *Table) freeze() *Table {
	frozen := *t
	frozen.records, frozen.index, frozen.totals = t.records.Copy(), t.index.Copy(), t.totals.Copy()
	return &frozen
}
