package view

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// GroupField is what a list is grouped by.
type GroupField string

// The fields to group by.
const (
	GroupCluster      GroupField = "CLUSTER"
	GroupClusterLabel GroupField = "CLUSTER_LABEL"
	GroupNamespace    GroupField = "NAMESPACE"
	GroupNode         GroupField = "NODE"
	GroupLabel        GroupField = "LABEL"
	GroupImage        GroupField = "IMAGE"
	GroupStatus       GroupField = "STATUS"
	GroupHealth       GroupField = "HEALTH"
	GroupKind         GroupField = "KIND"
)

// MaxGroups is the most groups that a list splits into.
const MaxGroups = 10_000

// Group is the matches that have one value in common. It is a list itself, so
// it can be added up, paged or grouped again.
type Group struct {
	// Value is nil for the objects that have none.
	Value *string
	Size  int
	List  *List
}

// groupValue tells an empty label from a missing one.
type groupValue struct {
	text  string
	known bool
}

func valueOf(text string) groupValue { return groupValue{text, text != ""} }

func (c Cluster) labelValue(key string) groupValue {
	text, known := c.Labels()[key]
	return groupValue{text, known}
}

// GroupBy splits the list, largest group first. Key names the label, where it
// is one to group by. An object with several images is in the group of each.
func (l *List) GroupBy(by GroupField, key *string) ([]Group, error) {
	if (by == GroupLabel || by == GroupClusterLabel) != (key != nil) {
		return nil, BadInput("groupBy: give a key when, and only when, grouping by LABEL or CLUSTER_LABEL")
	}
	groups := map[groupValue]*Group{}
	for i := range l.sources {
		for value, s := range l.sources[i].split(by, key) {
			size := len(s.keys)
			if s.keep != nil || s.keys == nil {
				size = s.count()
			}
			if size == 0 {
				continue
			}
			if groups[value] == nil {
				groups[value] = l.newGroup(groupKey{by, key, value})
			}
			groups[value].add(s, size)
		}
		if len(groups) > MaxGroups {
			return nil, OverLimit("groupBy: there are more than %d groups: narrow the filter", MaxGroups)
		}
	}
	sorted := make([]Group, 0, len(groups))
	for _, value := range slices.SortedFunc(maps.Keys(groups), func(a, b groupValue) int {
		if c := cmp.Or(cmp.Compare(groups[b].Size, groups[a].Size), cmp.Compare(a.text, b.text)); c != 0 || a.known == b.known {
			return c
		}
		if a.known {
			return -1
		}
		return 1
	}) {
		sorted = append(sorted, *groups[value])
	}
	l.v.spend(costItem * len(sorted))
	return sorted, l.v.Err()
}

func (l *List) newGroup(key groupKey) *Group {
	g := &Group{List: &List{
		v: l.v, scope: Scope{name: "group", nested: l.scope.nested}, matcher: l.matcher, order: l.order,
		listGaps: l.listGaps, groupedBy: append(slices.Clip(l.groupedBy), key),
	}}
	if key.value.known {
		g.Value = &key.value.text
	}
	return g
}

func (g *Group) add(s source, size int) {
	l := g.List
	g.Size, l.sources = g.Size+size, append(l.sources, s)
	if last := len(l.clusters) - 1; last < 0 || l.clusters[last] != s.cluster {
		l.clusters = append(l.clusters, s.cluster)
	}
}

// split divides a source by its objects' values. Where they all have the same
// it stays whole, so that its stored count and totals still serve.
func (s *source) split(by GroupField, key *string) map[groupValue]source {
	switch by {
	case GroupCluster:
		return map[groupValue]source{valueOf(s.cluster.Name()): *s}
	case GroupClusterLabel:
		return map[groupValue]source{s.cluster.labelValue(*key): *s}
	case GroupKind:
		return map[groupValue]source{valueOf(kindName(s.kind.GroupKind)): *s}
	}
	split := map[groupValue]source{}
	for o := range s.all() {
		for _, value := range o.groupValues(by, key) {
			piece, ok := split[value]
			if !ok {
				piece = source{cluster: s.cluster, kind: s.kind, table: s.table, in: s.in}
				if by == GroupNamespace {
					// The caller may be allowed the usage of this namespace alone.
					piece.in.Namespace = o.Namespace
				}
			}
			if s.table != nil {
				piece.keys = append(piece.keys, *o.Key)
			}
			split[value] = piece
		}
	}
	return split
}

func (o Object) groupValues(by GroupField, key *string) []groupValue {
	var value groupValue
	switch by {
	case GroupNamespace:
		if value = valueOf(o.Namespace); o.Kind == kinds.Namespace {
			value = valueOf(o.Name)
		}
	case GroupNode:
		if value = valueOf(o.Node); o.Kind == kinds.Node {
			value = valueOf(o.Name)
		}
	case GroupLabel:
		value.text, value.known = o.Lookup(*key)
	case GroupStatus:
		value = valueOf(o.Status)
	case GroupHealth:
		if o.Kind != ClusterKind {
			value = valueOf(string(o.Health()))
		}
	case GroupImage:
		var values []groupValue
		for _, image := range o.Images() {
			values = append(values, valueOf(image))
		}
		if values != nil {
			return values
		}
	}
	return []groupValue{value}
}
