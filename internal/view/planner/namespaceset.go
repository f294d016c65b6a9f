package planner

import (
	"slices"

	"github.com/fleetgraph/fleetgraph/internal/view/internal/sorted"
)

// namespaceSet is the namespaces that it names or, if inverted, all the others.
// Cluster-scoped objects are in every inverted set. The zero value is empty.
type namespaceSet struct {
	// names is sorted, and must not be changed.
	names    []string
	inverted bool
}

var allNamespaces = namespaceSet{inverted: true}

// setOf returns the set of these namespaces, where the empty name stands for all.
func setOf(namespaces ...string) namespaceSet {
	if slices.Contains(namespaces, "") {
		return allNamespaces
	}
	return namespaceSet{names: sorted.Set(namespaces)}
}

func (s namespaceSet) has(namespace string) bool { return sorted.Has(s.names, namespace) != s.inverted }

func (s namespaceSet) empty() bool { return !s.inverted && len(s.names) == 0 }

func (s namespaceSet) complement() namespaceSet { return namespaceSet{s.names, !s.inverted} }

func (s namespaceSet) intersect(other namespaceSet) namespaceSet {
	if s.inverted && other.inverted {
		return namespaceSet{sorted.Set(slices.Concat(s.names, other.names)), true}
	}
	if s.inverted {
		s, other = other, s
	}
	return namespaceSet{names: slices.DeleteFunc(slices.Clone(s.names), func(name string) bool { return !other.has(name) })}
}

func (s namespaceSet) minus(other namespaceSet) namespaceSet { return s.intersect(other.complement()) }

func (s namespaceSet) union(other namespaceSet) namespaceSet {
	return s.complement().minus(other).complement()
}
