package model

import (
	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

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

	cluster view.Cluster
	served  view.ServedKind
}

// Columns returns the kind's printer columns.
func (m *ServedKind) Columns() ([]*Column, error) {
	columns, err := m.cluster.PrinterColumns(m.served)
	return each(columns, func(c *cache.Column) *Column {
		return &Column{c.Name, c.Type, c.JSONPath, optional(c.Description), c.Priority}
	}), err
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
		return &ServedKind{k.Kind.Group, k.Version, k.Kind.Kind, k.Resource, k.Namespaced, k.ShortNames, k.Verbs, m.obj.Cluster, *k}
	})}
}

func (m *resource) Columns() []view.Cell { return m.obj.Cells() }
