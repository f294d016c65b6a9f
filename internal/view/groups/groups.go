// Package groups splits a list by a value, as GROUP BY does. Each group is a
// plan of its own, so it can be added up or grouped again.
package groups

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/health"
	"github.com/fleetgraph/fleetgraph/internal/view/planner"
)

// Field is what a list is grouped by.
type Field string

// The fields to group by. Each has a case in [key.ofRange] or [key.ofObject].
const (
	ByCluster      Field = "CLUSTER"
	ByClusterLabel Field = "CLUSTER_LABEL"
	ByKind         Field = "KIND"
	ByNamespace    Field = "NAMESPACE"
	ByNode         Field = "NODE"
	ByLabel        Field = "LABEL"
	ByImage        Field = "IMAGE"
	ByStatus       Field = "STATUS"
	ByHealth       Field = "HEALTH"
)

// maxGroups is the most groups that a list splits into.
const maxGroups = 10_000

// Group is the matches that have one value in common.
type Group struct {
	// Value is nil for the objects that have none.
	Value *string
	Size  int
	Plan  *planner.Plan
}

// Split returns a plan's groups, largest first. Label names the label, if the field
// is one. An object with several images is in the group of each.
func Split(plan *planner.Plan, by Field, label *string) ([]Group, error) {
	if (by == ByLabel || by == ByClusterLabel) != (label != nil) {
		return nil, view.BadInput("groupBy: key is required when grouping by LABEL or CLUSTER_LABEL, and not allowed otherwise")
	}
	k, groups := key{by, label}, map[value]*Group{}
	for i := range plan.Ranges {
		for v, r := range k.split(&plan.Ranges[i]) {
			size := len(r.Keys)
			if r.Keep != nil || r.Keys == nil {
				size = r.Count()
			}
			if size == 0 {
				continue
			}
			if groups[v] == nil {
				groups[v] = k.newGroup(plan, v)
			}
			groups[v].Size += size
			groups[v].Plan.Add(*r)
		}
		if len(groups) > maxGroups {
			return nil, view.OverLimit("groupBy: there are more than %d groups: narrow the filter", maxGroups)
		}
	}
	ordered := make([]Group, 0, len(groups))
	for _, v := range slices.SortedFunc(maps.Keys(groups), func(a, b value) int {
		return cmp.Or(cmp.Compare(groups[b].Size, groups[a].Size), a.compare(b))
	}) {
		ordered = append(ordered, *groups[v])
	}
	plan.View.Spend(view.CostItem * len(ordered))
	return ordered, plan.View.Err()
}

// value tells an empty label from a missing one.
type value struct {
	text  string
	known bool
}

func valueOf(text string) value { return value{text, text != ""} }

// compare orders values by their text, and an empty one before a missing one.
func (v value) compare(other value) int {
	switch {
	case v.text != other.text || v.known == other.known:
		return cmp.Compare(v.text, other.text)
	case v.known:
		return -1
	default:
		return 1
	}
}

// key is what to group by.
type key struct {
	by    Field
	label *string
}

func (k key) newGroup(of *planner.Plan, v value) *Group {
	g := &Group{Plan: of.Subset(func(gap planner.Gap) bool { return k.mayAffect(of.View, gap, v) })}
	if v.known {
		g.Value = new(v.text)
	}
	return g
}

// split divides a range by its objects' values. Where the range alone decides the
// value it stays whole, so that its stored count and totals still apply.
func (k key) split(r *view.Range) map[value]*view.Range {
	if v, ok := k.ofRange(r); ok {
		return map[value]*view.Range{v: r}
	}
	pieces := map[value]*view.Range{}
	var values []value
	for o := range r.All() {
		values = k.ofObject(values[:0], o)
		for _, v := range values {
			piece := pieces[v]
			if piece == nil {
				piece = new(*r)
				piece.Keys, piece.Keep, pieces[v] = nil, nil, piece
				if k.by == ByNamespace {
					// The caller may be allowed the usage of this namespace alone.
					piece.NarrowTo(o.Namespace)
				}
			}
			piece.Keys = append(piece.Keys, *o.Key)
		}
	}
	return pieces
}

// ofRange returns the value that all the objects of a range have, if the field allows that.
func (k key) ofRange(r *view.Range) (_ value, ok bool) {
	switch k.by {
	case ByCluster:
		return valueOf(r.Cluster.Name()), true
	case ByClusterLabel:
		return k.clusterLabel(r.Cluster), true
	case ByKind:
		return valueOf(kinds.NameOf(r.Kind.GroupKind)), true
	default:
		return value{}, false
	}
}

// ofObject appends an object's values, of which there is at least one.
func (k key) ofObject(values []value, o view.Object) []value {
	var v value
	switch {
	case k.by == ByNamespace && o.Kind == kinds.Namespace, k.by == ByNode && o.Kind == kinds.Node:
		v = valueOf(o.Name)
	case k.by == ByNamespace:
		v = valueOf(o.Namespace)
	case k.by == ByNode:
		v = valueOf(o.Node)
	case k.by == ByLabel:
		v.text, v.known = o.Lookup(*k.label)
	case k.by == ByStatus:
		v = valueOf(o.Status)
	case k.by == ByHealth && o.Kind != view.ClusterKind:
		v = valueOf(string(health.Of(o)))
	case k.by == ByImage:
		images := o.Images()
		for _, image := range images {
			values = append(values, valueOf(image))
		}
		if len(images) > 0 {
			return values
		}
	}
	return append(values, v)
}

func (k key) clusterLabel(c view.Cluster) value {
	text, known := c.Labels()[*k.label]
	return value{text, known}
}

// mayAffect reports whether what a gap hides, or shows out of date, could be in the group with a value.
func (k key) mayAffect(v *view.View, gap planner.Gap, group value) bool {
	switch {
	case k.by == ByCluster:
		return gap.Cluster == group.text
	case k.by == ByClusterLabel:
		c, known := v.Cluster(gap.Cluster)
		return !known || k.clusterLabel(c) == group
	case gap.Kind == nil:
		return true
	case k.by == ByKind:
		return kinds.NameOf(gap.Kind.GroupKind) == group.text
	case k.by == ByNamespace && group.known:
		clusterScoped := !gap.Kind.IsCustom() && !gap.Kind.Namespaced && gap.Kind != kinds.Namespace
		return !clusterScoped && gap.AffectsNamespace(group.text)
	default:
		return true
	}
}
