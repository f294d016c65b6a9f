package model

import (
	"cmp"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

func (m *resource) annotation(name string) string { return m.body().GetAnnotations()[name] }

func (m *resource) FullName() string { return m.obj.Ref().FullName() }
func (m *resource) DisplayName() string {
	return cmp.Or(m.annotation(kinds.DisplayNameAnnotation), m.obj.Name)
}
func (m *resource) Creator() *string { return optional(m.annotation(kinds.CreatorAnnotation)) }

func (m *resource) Description() *string {
	return optional(cmp.Or(m.annotation(kinds.DescriptionAnnotation), m.annotation("kubernetes.io/description")))
}

// Group is the matches of a list that have one value in common.
type Group struct {
	Value      *string
	TotalCount int

	list *view.List
}

func groupsOf(list *view.List, by view.GroupField, key *string) ([]*Group, error) {
	groups, err := list.GroupBy(by, key)
	return each(groups, func(g *view.Group) *Group { return &Group{g.Value, g.Size, g.List} }), err
}

// GroupBy splits the matches on all pages.
func (c *Connection[T]) GroupBy(by view.GroupField, key *string) ([]*Group, error) {
	return groupsOf(c.list, by, key)
}

// GroupBy splits the group further.
func (m *Group) GroupBy(by view.GroupField, key *string) ([]*Group, error) {
	return groupsOf(m.list, by, key)
}

// Usage adds up the group.
func (m *Group) Usage() *view.Usage { return m.list.Usage() }

// Problem is something that is unhealthy.
type Problem struct{ obj view.Object }

// NewProblem returns the model of one of [view.Problems].
func NewProblem(o view.Object) *Problem { return &Problem{o} }

// Object returns what is unhealthy.
func (m *Problem) Object() Resource { return NewResource(m.obj) }

// Workload returns the same, if it is a workload.
func (m *Problem) Workload() Workload {
	workload, _ := m.Object().(Workload)
	return workload
}

// Reason returns the cause in a word.
func (m *Problem) Reason() string {
	reason, _ := m.obj.Cause()
	return reason
}

// Message returns the cause in a line.
func (m *Problem) Message() string {
	_, message := m.obj.Cause()
	return message
}

func (m *Problem) podsScope() view.Scope       { return m.obj.FailingPods() }
func (m *Cluster) problemsScope() view.Scope   { return view.Problems().In(m.obj) }
func (m *Namespace) problemsScope() view.Scope { return view.Problems().In(m.obj) }

// Comparison is one workload across clusters.
type Comparison struct {
	Workloads   []Workload
	MissingFrom []string
	Differences []view.Difference
	Coverage    view.Coverage
}

// NewComparison returns a comparison's model.
func NewComparison(c *view.Comparison) *Comparison {
	return &Comparison{each(c.Workloads, func(o *view.Object) Workload { return NewWorkload(*o) }), c.MissingFrom, c.Differences, c.Coverage}
}

// Resources returns a page of the cluster's objects of any kind.
func (m *Cluster) Resources(group, kind string, filter *view.Filter, order *view.Order, first *int, after *string, last *int, before *string) (*ResourceConnection, error) {
	paging := view.Paging{First: first, After: after, Last: last, Before: before}
	return List(m.obj.View(), view.Resources(group, kind).In(m.obj), filter, order, paging, NewResource)
}

// Resources returns a page of the namespace's objects of any kind.
func (m *Namespace) Resources(group, kind string, filter *view.Filter, order *view.Order, first *int, after *string, last *int, before *string) (*ResourceConnection, error) {
	paging := view.Paging{First: first, After: after, Last: last, Before: before}
	return List(m.obj.View(), view.Resources(group, kind).In(m.obj), filter, order, paging, NewResource)
}

// ServedKinds is what a cluster's discovery lists.
type ServedKinds struct {
	Items    []*ServedKind
	Coverage view.Coverage
}

// ServedKind is a kind as one cluster serves it.
type ServedKind struct {
	Group, Version, Kind, Resource string
	Namespaced                     bool
	ShortNames, Verbs              []string
	Columns                        []*Column
}

// Column is a printer column of a custom kind.
type Column struct {
	Name, Type, JSONPath string
	Description          *string
	Priority             int32
}

// ServedKinds returns the kinds that can be listed in the cluster.
func (m *Cluster) ServedKinds() *ServedKinds {
	served, coverage := m.obj.Cluster.ServedKinds()
	return &ServedKinds{Coverage: coverage, Items: each(served, func(k *view.ServedKind) *ServedKind {
		columns := each(k.Columns, func(c *cache.Column) *Column {
			return &Column{c.Name, c.Type, c.JSONPath, optional(c.Description), c.Priority}
		})
		return &ServedKind{k.Kind.Group, k.Version, k.Kind.Kind, k.Resource, k.Namespaced, k.ShortNames, k.Verbs, columns}
	})}
}

func (m *resource) Columns() []view.Cell { return m.obj.Cells() }
