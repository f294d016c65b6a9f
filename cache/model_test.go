package cache_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"pgregory.net/rapid"

	"github.com/fleetgraph/fleetgraph/cache"
)

// The model's world is small, so that keys and terms collide, and its names
// are prefixes of each other, so that bounds are exercised.
var (
	namespaces = []string{"", "a", "a-b", "b"}
	nodes      = []string{"", "n", "n1"}
	owners     = []string{"u", "u1"}
	values     = []string{"", "x", "xy"}

	anyKey = rapid.Custom(func(t *rapid.T) cache.Key {
		return cache.Key{
			Namespace: rapid.SampledFrom(namespaces).Draw(t, "namespace"),
			Name:      rapid.StringMatching(`[pq][0-9]{0,2}`).Draw(t, "name"),
		}
	})
)

// object is what the model knows of a record, apart from the record itself.
type object struct {
	record *cache.Record
	key    cache.Key
	terms  []string
	body   string
}

// model is a table as plain maps.
type model struct {
	objects map[cache.Key]object
	samples map[cache.Key]cache.Sample
}

func (m model) clone() model { return model{maps.Clone(m.objects), m.samples} }

func (o object) within(in cache.Range) bool {
	return (in.Namespace == "" || in.Namespace == o.key.Namespace) && (in.Term == "" || slices.Contains(o.terms, in.Term))
}

func (m model) sorted() []object {
	return slices.SortedFunc(maps.Values(m.objects), func(a, b object) int {
		return cmp.Or(cmp.Compare(a.key.Namespace, b.key.Namespace), cmp.Compare(a.key.Name, b.key.Name))
	})
}

func allRanges() []cache.Range {
	terms := []string{"", "unused", cache.UnhealthyTerm}
	for _, node := range nodes {
		terms = append(terms, cache.NodeTerm(node))
	}
	for _, uid := range owners {
		terms = append(terms, cache.ControllerTerm(uid), cache.OwnerTerm(uid))
	}
	for _, value := range values {
		terms = append(terms, cache.LabelTerm("app", value), "i:"+value)
	}
	var ranges []cache.Range
	for _, term := range terms {
		for _, namespace := range append([]string{"aa"}, namespaces...) {
			ranges = append(ranges, cache.Range{Term: term, Namespace: namespace})
		}
	}
	return ranges
}

// newObject makes a version of an object. All but its key follows from seed.
func newObject(compressor *cache.Compressor, key cache.Key, version int, seed uint64) object {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	r := &cache.Record{
		Key: &key, SharedFields: &cache.SharedFields{}, UID: pick(values) + key.Name, ResourceVersion: strconv.Itoa(version),
		Restarts: random.Int32N(4), Created: random.Int64N(3), Health: cache.Health(random.IntN(5)), Activity: cache.Activity(random.IntN(3)),
	}
	for range random.IntN(3) {
		r.Terms = append(r.Terms, "i:"+pick(values))
	}
	o := object{key: key, terms: slices.Clone(r.Terms), body: fmt.Sprint("the body of ", key, " at version ", version)}
	if r.Health >= cache.Degraded {
		o.terms = append(o.terms, cache.UnhealthyTerm)
	}
	labels := map[string]string{}
	if random.IntN(3) > 0 {
		labels["app"] = pick(values)
		o.terms = append(o.terms, cache.LabelTerm("app", labels["app"]))
	}
	for i := range random.IntN(3) {
		owner, term := cache.Owner{UID: pick(owners), Controller: i == 0}, cache.OwnerTerm
		if owner.Controller {
			term = cache.ControllerTerm
		}
		r.Owners, o.terms = append(r.Owners, owner), append(o.terms, term(owner.UID))
	}
	if random.IntN(5) > 0 {
		n := random.IntN(3)
		r.Load = &cache.Load{Requests: amount(n, 2), Limits: amount(3, n), Allocatable: amount(n, n), Unbounded: [2]bool{n == 0, n == 1}}
		if n > 0 {
			r.Load.Other = cache.NewResources(map[string]cache.Resource{
				"example.com/gpu": {Requests: amount(n, 0)[0], Limits: amount(4, 0)[0], Bounded: n == 1}, "pods": {Allocatable: amount(n, 0)[0]},
			})
		}
		r.Node = pick(nodes)
		o.terms = append(o.terms, cache.NodeTerm(r.Node))
	}
	o.record = compressor.Compress(r, labels, []byte(o.body))
	return o
}

// totals adds up the objects that have a load.
func (m model) totals(objects []object) (sum cache.Totals) {
	count := func(counter *int32, counts bool) {
		if counts {
			*counter++
		}
	}
	for _, o := range objects {
		r := o.record
		if r.Load == nil {
			continue
		}
		sum.Count++
		sum.Restarts += int64(r.Restarts)
		if r.Activity == cache.Finished {
			continue
		}
		sum.Active++
		sum.Requests, sum.Limits = sum.Requests.Add(r.Load.Requests), sum.Limits.Add(r.Load.Limits)
		sum.Allocatable = sum.Allocatable.Add(r.Load.Allocatable)
		count(&sum.Degraded, r.Health == cache.Degraded)
		count(&sum.Unbounded[cache.CPU], r.Load.Unbounded[cache.CPU])
		count(&sum.Unbounded[cache.Memory], r.Load.Unbounded[cache.Memory])
		if sample, ok := m.samples[o.key]; ok && sample.At >= r.Created {
			sum.Sampled++
			sum.Used = sum.Used.Add(sample.Used)
		} else {
			count(&sum.Awaited, r.Activity == cache.Running)
		}
	}
	return sum
}

// check compares every way to read a table with brute force.
func (m model) check(t *rapid.T, table *cache.Table, from cache.Key) {
	all := m.sorted()
	for _, o := range all {
		if body, err := o.record.Body(); table.Get(o.key) != o.record || err != nil || string(body) != o.body {
			t.Fatalf("Get(%v) = %+v with body %q, %v; want %q", o.key, table.Get(o.key), body, err, o.body)
		}
	}
	if got := table.Get(from); got != m.objects[from].record {
		t.Fatalf("Get(%v) = %+v", from, got)
	}
	for _, in := range allRanges() {
		want := slices.DeleteFunc(slices.Clone(all), func(o object) bool {
			if in.Holds(o.record) != o.within(in) {
				t.Fatalf("%+v.Holds(%v with %q) = %v", in, o.key, o.terms, !o.within(in))
			}
			return !o.within(in)
		})
		if got := table.Count(in); got != len(want) {
			t.Fatalf("Count(%+v) = %d, want %d", in, got, len(want))
		}
		checkScans(t, table, in, from, want)
		stored := in.Term == "" || strings.HasPrefix(in.Term, cache.NodeTerm("")) && in.Namespace == "" ||
			strings.HasPrefix(in.Term, cache.ControllerTerm("")) && in.Namespace != ""
		if got, ok := table.Totals(in); ok != stored || ok && got != m.totals(want) {
			t.Fatalf("Totals(%+v) = %+v, %v; want %+v, %v", in, got, ok, m.totals(want), stored)
		}
	}
	checkSuffixes(t, table, all)
}

func checkScans(t *rapid.T, table *cache.Table, in cache.Range, from cache.Key, objects []object) {
	for _, start := range []*cache.Key{nil, &from} {
		for _, backward := range []bool{false, true} {
			var want []*cache.Record
			for _, o := range objects {
				if side := o.key.Compare(from); start == nil || side == 0 || (side < 0) == backward {
					want = append(want, o.record)
				}
			}
			if backward {
				slices.Reverse(want)
			}
			if got := slices.Collect(table.Scan(in, start, backward)); !slices.Equal(got, want) {
				t.Fatalf("Scan(%+v, %v, %v) yields %d records, not the %d wanted in order", in, start, backward, len(got), len(want))
			}
		}
	}
}

func checkSuffixes(t *rapid.T, table *cache.Table, all []object) {
	for _, prefix := range []string{"", "i:", "i:x", cache.LabelTerm("app", ""), cache.NodeTerm(""), "z"} {
		want := map[string]bool{}
		for _, o := range all {
			for _, term := range o.terms {
				if rest, ok := strings.CutPrefix(term, prefix); ok {
					want[rest] = true
				}
			}
		}
		if got, want := slices.Collect(table.Suffixes(prefix)), slices.Sorted(maps.Keys(want)); !slices.Equal(got, want) {
			t.Fatalf("Suffixes(%q) = %q, want %q", prefix, got, want)
		}
	}
}
