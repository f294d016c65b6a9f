package cache

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"unique"
)

// Load is what a pod reserves, or what a node offers. Loads can be compared with ==.
type Load struct {
	Requests, Limits, Allocatable Amount
	// Unbounded says for each [Metric] that some container has no limit.
	Unbounded [2]bool
	// Other has every further resource, such as GPUs.
	Other Resources
}

// Resource is the part of a [Load] that is about one resource other than CPU and memory.
type Resource struct {
	Requests, Limits, Allocatable Quantity
	// Bounded says that every container has a limit.
	Bounded bool
}

// Resources is an immutable set of resources by name. Equal sets are one copy in memory. The zero value is empty.
type Resources struct{ first unique.Handle[resourceEntry] }

type resourceEntry struct {
	name string
	Resource
	rest Resources
}

// NewResources returns the set of a map's entries.
func NewResources(byName map[string]Resource) (set Resources) {
	if len(byName) == 0 {
		return set
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(byName))) {
		set = Resources{unique.Make(resourceEntry{name, byName[name], set})}
	}
	return set
}

// All yields the resources in the order of their names.
func (s Resources) All() iter.Seq2[string, Resource] {
	return func(yield func(string, Resource) bool) {
		for rest := s; rest != (Resources{}); {
			entry := rest.first.Value()
			if !yield(entry.name, entry.Resource) {
				return
			}
			rest = entry.rest
		}
	}
}

// Get returns the resource with a name. It is zero if there is none.
func (s Resources) Get(name string) Resource {
	for other, resource := range s.All() {
		if other == name {
			return resource
		}
	}
	return Resource{}
}

// String implements [fmt.Stringer].
func (s Resources) String() string { return fmt.Sprint(maps.Collect(s.All())) }

// PodSlots names the resource of which each pod takes one.
const PodSlots = "pods"

// ResourceTotals adds up one resource over pods or nodes. The zero value is the sum of none.
type ResourceTotals struct {
	Requests, Limits, Allocatable Quantity
	// Unbounded counts the active objects without a full limit.
	Unbounded int32
}

// Add returns t + o.
func (t ResourceTotals) Add(o ResourceTotals) ResourceTotals {
	return ResourceTotals{t.Requests.Add(o.Requests), t.Limits.Add(o.Limits), t.Allocatable.Add(o.Allocatable), t.Unbounded + o.Unbounded}
}

// Sub returns t - o.
func (t ResourceTotals) Sub(o ResourceTotals) ResourceTotals {
	return ResourceTotals{t.Requests.Sub(o.Requests), t.Limits.Sub(o.Limits), t.Allocatable.Sub(o.Allocatable), t.Unbounded - o.Unbounded}
}

// ResourceTotalsOf returns one record's share of the sum of a resource other than CPU and memory.
func ResourceTotalsOf(r *Record, name string) ResourceTotals {
	if !r.isActive() {
		return ResourceTotals{}
	}
	return r.Load.Other.totals(name, 1)
}

// totals adds up a resource over n active objects that have this set.
func (s Resources) totals(name string, n int32) ResourceTotals {
	r := s.Get(name)
	if name == PodSlots {
		r.Requests, r.Limits, r.Bounded = whole(1), whole(1), true
	}
	t := ResourceTotals{Requests: r.Requests.times(n), Limits: r.Limits.times(n), Allocatable: r.Allocatable.times(n)}
	if !r.Bounded {
		t.Unbounded = n
	}
	return t
}
