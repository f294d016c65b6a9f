package view

import (
	"slices"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// listGap is a gap in a list, with the part of the list that it bears on.
type listGap struct {
	Gap
	// kind is nil if the gap may bear on any kind.
	kind       *kinds.Kind
	namespaces namespaceSet
}

// note adds a gap, unless it is nil, that may bear on anything in its cluster.
func (l *List) note(gap *Gap) { l.noteIn(gap, nil, everywhere, nil) }

// noteIn adds a gap, unless it is nil, that bears on one kind in the namespaces asked for, except some.
func (l *List) noteIn(gap *Gap, kind *kinds.Kind, asked, except []string) {
	if gap != nil {
		l.listGaps = append(l.listGaps, listGap{*gap, kind, setOf(asked...).minus(setOf(except...))})
	}
}

// gaps returns the gaps that bear on the list's objects and sums.
func (l *List) gaps() (gaps []Gap) {
	for _, g := range l.listGaps {
		if l.concerns(g) {
			gaps = append(gaps, g.Gap)
		}
	}
	// Each namespace of a list tends to repeat the gap of the one before.
	return slices.Compact(gaps)
}

// concerns reports whether a gap bears on the list, which may be a group of the one that has the gap.
func (l *List) concerns(g listGap) bool {
	return !slices.ContainsFunc(l.groupedBy, func(group groupKey) bool { return !group.mayLack(l.v, g) })
}

// groupKey is the value that the objects of a group have in common.
type groupKey struct {
	by GroupField
	// label is set where the field is a label.
	label *string
	value groupValue
}

// mayLack reports whether what a gap hides, or shows out of date, could belong to the group.
func (k groupKey) mayLack(v *View, g listGap) bool {
	switch {
	case k.by == GroupCluster:
		return g.Cluster == k.value.text
	case k.by == GroupClusterLabel:
		c, known := v.Cluster(g.Cluster)
		return !known || c.labelValue(*k.label) == k.value
	case g.kind == nil:
		return true
	case k.by == GroupKind:
		return kindName(g.kind.GroupKind) == k.value.text
	case k.by == GroupNamespace && k.value.known:
		outsideNamespaces := g.kind.Resource != "" && !g.kind.Namespaced && g.kind != kinds.Namespace
		return !outsideNamespaces && g.namespaces.has(k.value.text)
	default:
		return true
	}
}
