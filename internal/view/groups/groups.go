// Package groups splits a list by a value, as GROUP BY does. Each group is a
// plan of its own, so it can be added up or grouped again.
package groups

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/value"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/health"
	"github.com/fleetgraph/fleetgraph/internal/view/planner"
)

// Field is what a list is grouped by.
type Field string

// The fields to group by. Each has a case in [key.ofRange] or [key.reader].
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
	ByPath         Field = "PATH"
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

// Split returns a plan's groups, largest first. The argument is the label or the path, if the field needs one.
// An object with several values is in the group of each, and one whose value is unknown is in none.
func Split(plan *planner.Plan, by Field, argument *string) ([]Group, error) {
	if (by == ByLabel || by == ByClusterLabel || by == ByPath) != (argument != nil) {
		return nil, view.BadInput("groupBy: key is required when grouping by LABEL, CLUSTER_LABEL or PATH, and not allowed otherwise")
	}
	k := key{by, argument}
	reader, err := k.reader(plan)
	if err != nil {
		return nil, err
	}
	partitions := k.splitAll(plan, reader)
	var unknown []view.Gap
	for _, p := range partitions {
		unknown = p.gap.AppendTo(unknown)
	}
	plan.ReportUnknown(unknown...)
	groups := map[value.Value]*Group{}
	for _, p := range partitions {
		for v, piece := range p.pieces {
			if groups[v] == nil {
				groups[v] = k.newGroup(plan, v, unknown)
			}
			groups[v].Size += piece.Size
			groups[v].Plan.Add(piece.Range)
		}
		if len(groups) > maxGroups {
			return nil, view.OverLimit("groupBy: there are more than %d groups: narrow the filter", maxGroups)
		}
	}
	ordered := make([]Group, 0, len(groups))
	for _, v := range slices.SortedFunc(maps.Keys(groups), func(a, b value.Value) int {
		return cmp.Or(cmp.Compare(groups[b].Size, groups[a].Size), compare(a, b))
	}) {
		ordered = append(ordered, *groups[v])
	}
	plan.View.Spend(view.CostItem * len(ordered))
	return ordered, plan.View.Err()
}

// compare orders values by their text, and an empty one before a missing one.
func compare(a, b value.Value) int {
	return cmp.Or(strings.Compare(a.Text, b.Text), cmp.Compare(b.Kind, a.Kind))
}

// key is what to group by. Its values are texts, or absent.
type key struct {
	by       Field
	argument *string
}

// newGroup returns an empty group. An object whose value is unknown may belong to any, so each has those gaps.
func (k key) newGroup(of *planner.Plan, v value.Value, unknown []view.Gap) *Group {
	g := &Group{Plan: of.Subset(func(gap planner.Gap) bool { return k.mayAffect(of.View, gap, v) })}
	g.Plan.Lacks(unknown)
	if v.Present() {
		g.Value = new(v.Text)
	}
	return g
}

// partition is the pieces of one range, and the gap behind those of its objects that are in none.
type partition struct {
	pieces map[value.Value]*view.Piece
	gap    *view.Gap
}

// splitAll splits each of a plan's ranges. Once there are too many groups it skips the rest, whose pieces would only take memory.
func (k key) splitAll(plan *planner.Plan, reader *view.Reader) []partition {
	var mu sync.Mutex
	var tooMany atomic.Bool
	seen := map[value.Value]*view.Piece{}
	return planner.Map(plan, func(r *view.Range) partition {
		if tooMany.Load() {
			return partition{}
		}
		p := k.split(r, reader)
		mu.Lock()
		defer mu.Unlock()
		maps.Copy(seen, p.pieces)
		tooMany.Store(len(seen) > maxGroups)
		return p
	})
}

// split divides a range by its objects' values. A piece stays an index range where it can, so that its stored totals apply.
func (k key) split(r *view.Range, reader *view.Reader) (p partition) {
	if v, ok := k.ofRange(r); ok {
		if size := r.Count(); size > 0 {
			p.pieces = map[value.Value]*view.Piece{v: {Range: *r, Size: size}}
		}
		return p
	}
	p.pieces, p.gap = r.Partition(reader, maxGroups)
	if k.by != ByNamespace || r.Kind == kinds.Namespace {
		return p
	}
	for namespace, piece := range p.pieces {
		if r.Exact() && namespace.Present() {
			piece.Range = *r
		}
		// The caller may be allowed the usage of this namespace alone.
		piece.Range.NarrowTo(namespace.Text)
	}
	return p
}

// ofRange returns the value that all the objects of a range have, if the field allows that.
func (k key) ofRange(r *view.Range) (_ value.Value, ok bool) {
	switch k.by {
	case ByCluster:
		return value.OfName(r.Cluster.Name()), true
	case ByClusterLabel:
		return k.clusterLabel(r.Cluster), true
	case ByKind:
		return value.OfName(kinds.NameOf(r.Kind.GroupKind)), true
	default:
		return value.Value{}, k.by == ByHealth && r.Kind == view.ClusterKind
	}
}

// reader returns the reader of the objects' values, or nil if their range decides them.
func (k key) reader(plan *planner.Plan) (*view.Reader, error) {
	switch k.by {
	case ByNamespace:
		return namespaceName, nil
	case ByNode:
		return nodeName, nil
	case ByLabel:
		return view.Label(*k.argument), nil
	case ByStatus:
		return view.Status, nil
	case ByImage:
		return view.Images, nil
	case ByHealth:
		return health.Reader.Map("text", asText), nil
	case ByPath:
		reader, err := view.CompileReader(plan.Paths, *k.argument, view.Grouping, plan.Kinds)
		if err != nil {
			return nil, err
		}
		return reader.Map("text", asText), nil
	default:
		return nil, nil
	}
}

var (
	namespaceName = nameOr("namespace group", kinds.Namespace, func(o view.Object) string { return o.Namespace })
	nodeName      = nameOr("node group", kinds.Node, func(o view.Object) string { return o.Node })
)

// nameOr returns the reader of the name of an object of one kind, and of another text for other kinds.
func nameOr(key string, kind *kinds.Kind, other func(view.Object) string) *view.Reader {
	return &view.Reader{Key: key, Own: true, Read: func(o view.Object) value.Value {
		if o.Kind == kind {
			return value.OfName(o.Name)
		}
		return value.OfName(other(o))
	}}
}

// asText returns a value, or each element of a list, as the text that its group shows.
func asText(v value.Value) value.Value {
	switch {
	case v.Kind == value.List:
		var elements []value.Value
		for element := range v.Elements() {
			elements = append(elements, asText(element))
		}
		return value.OfList(elements...)
	case v.Present():
		return value.OfText(v.String())
	default:
		return v
	}
}

func (k key) clusterLabel(c view.Cluster) value.Value {
	if text, ok := c.Labels()[*k.argument]; ok {
		return value.OfText(text)
	}
	return value.Value{}
}

// mayAffect reports whether what a gap hides, or shows out of date, could be in the group with a value.
func (k key) mayAffect(v *view.View, gap planner.Gap, group value.Value) bool {
	switch {
	case k.by == ByCluster:
		return gap.Cluster == group.Text
	case k.by == ByClusterLabel:
		c, known := v.Cluster(gap.Cluster)
		return !known || k.clusterLabel(c) == group
	case gap.Kind == nil:
		return true
	case k.by == ByKind:
		return kinds.NameOf(gap.Kind.GroupKind) == group.Text
	case k.by == ByNamespace && group.Present():
		clusterScoped := !gap.Kind.IsCustom() && !gap.Kind.Namespaced && gap.Kind != kinds.Namespace
		return !clusterScoped && gap.AffectsNamespace(group.Text)
	default:
		return true
	}
}
