package view

import (
	"cmp"
	"iter"
	"strings"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// List is the objects of a scope that match a filter and that the caller may
// list. Making one reads no record, but for a CEL filter; each method does only its own work.
type List struct {
	v       *View
	scope   Scope
	matcher *matcher
	order   Order

	// names are the clusters that the scope and the filter name, or nil for all.
	names []string
	// err is set if one of those is a resource group that does not exist.
	err error

	clusters []Cluster
	// aliases are the sets of those that are one server.
	aliases [][]Cluster
	// sources are in the order of their clusters.
	sources []source
	// listGaps are those of the whole list, even if this is one of its groups. Read them through [List.gaps].
	listGaps []listGap
	// groupedBy is what the objects of a group have in common, outermost first.
	groupedBy []groupKey
	// kinds are those of the scope, with repeats, if there is a field selector or an expression to check.
	kinds []*kinds.Kind
}

// List returns a scope's matches. The filter and the order may be nil.
func (v *View) List(scope Scope, filter *Filter, order *Order) (*List, error) {
	m, err := compile(filter)
	if err != nil {
		return nil, err
	}
	if scope.filtered != nil {
		scope = scope.filtered(filter)
	}
	l := v.plan(scope, m)
	if l.order = scope.order; order != nil {
		l.order = *order
	}
	if err := cmp.Or(l.err, l.order.check(), l.checkColumn(), v.checkRange(l.order),
		v.checkServed(scope.asked), v.checkKinds("filter", m.filter.Kinds), m.checkFields(l.kinds), m.checkCEL(l.kinds), v.Err()); err != nil {
		return nil, err
	}
	if m.readsClock() {
		v.read(cache.TimeTopic)
	}
	if m.filter.Cel != nil {
		// Evaluating it now, and once, makes its failure this list's alone.
		for i := range l.sources {
			l.sources[i].resolve()
		}
	}
	return l, l.Err()
}

// Err reports whether what has been read of the list must be thrown away.
func (l *List) Err() error {
	if failure := l.matcher.failure.Load(); failure != nil {
		return *failure
	}
	return cmp.Or(l.err, l.v.Err())
}

// Selection is what a list asks for, apart from any view. That of a root
// field keeps no snapshot alive.
type Selection struct {
	scope   Scope
	matcher *matcher
}

// Selection returns what the list asks for.
func (l *List) Selection() Selection { return Selection{l.scope, l.matcher} }

// In returns the selection's matches in a view, in the default order.
func (s Selection) In(v *View) *List { return v.plan(s.scope, s.matcher) }

// checkServed refuses a kind that is known to exist in no cluster.
func (v *View) checkServed(kind *kinds.Kind) error {
	if wholeFleet := v.ClustersUnread() == nil; kind == nil || len(v.clusters()) == 0 || !wholeFleet {
		return nil
	}
	var similar cache.Kind
	for _, data := range v.clusters() {
		c := Cluster{v, data}
		catalog := c.status().Catalog
		if _, ok := c.served(kind); ok || catalog == nil || catalog.FailedGroups[kind.Group] != "" {
			return nil
		}
		for other, served := range catalog.Kinds {
			alike := strings.EqualFold(other.Kind, kind.Kind) || strings.EqualFold(served.Resource, kind.Kind)
			if alike && (similar.Empty() || kinds.Compare(other, similar) < 0) {
				similar = other
			}
		}
	}
	if similar.Empty() {
		return BadInput("no cluster serves kind %.100q in group %.100q", kind.Kind, kind.Group)
	}
	return BadInput("no cluster serves kind %.100q in group %.100q; did you mean kind %q in group %q?",
		kind.Kind, kind.Group, similar.Kind, similar.Group)
}

// All yields every match, in no promised order.
func (l *List) All() iter.Seq[Object] {
	return func(yield func(Object) bool) {
		for i := range l.sources {
			for o := range l.sources[i].all() {
				if !yield(o) {
					return
				}
			}
		}
	}
}

// Count returns the number of matches.
func (l *List) Count() (n int) {
	for i := range l.sources {
		n += l.sources[i].count()
	}
	return n
}

// Coverage says what the list lacks. A list of clusters has every cluster,
// whatever its state.
func (l *List) Coverage() Coverage { return CoverageOf(l.gaps(), l.omitted()) }

// whole is for answers that have no coverage of their own. It fails unless the
// list has all of its objects, if only stale ones.
func (l *List) whole() error {
	for _, gap := range l.gaps() {
		if gap.Reason != GapStale || len(l.sources) == 0 {
			return gap.Err()
		}
	}
	return nil
}

func (l *List) totals() (sum cache.Totals) {
	for i := range l.sources {
		sum = sum.Add(l.sources[i].totals())
	}
	return sum
}
