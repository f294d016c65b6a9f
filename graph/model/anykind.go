package model

import (
	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/graph/lists"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/discovery"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
	"github.com/fleetgraph/fleetgraph/internal/view/paging"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

// Resources returns a page of the cluster's objects of any kind.
func (m *Cluster) Resources(group, kind string, filter *filters.Filter, order *paging.Order, first *int, after *string, last *int, before *string) (*ResourceConnection, error) {
	args := paging.Args{First: first, After: after, Last: last, Before: before}
	return lists.New(m.obj.View(), scopes.Resources(group, kind).In(m.obj), filter, order, args, NewResource)
}

// Resources returns a page of the namespace's objects of any kind.
func (m *Namespace) Resources(group, kind string, filter *filters.Filter, order *paging.Order, first *int, after *string, last *int, before *string) (*ResourceConnection, error) {
	args := paging.Args{First: first, After: after, Last: last, Before: before}
	return lists.New(m.obj.View(), scopes.Resources(group, kind).In(m.obj), filter, order, args, NewResource)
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
	served  discovery.ServedKind
}

// Columns returns the kind's printer columns.
func (m *ServedKind) Columns() ([]*Column, error) {
	columns, err := discovery.PrinterColumns(m.cluster, m.served)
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
	served, coverage := discovery.ServedKinds(m.obj.Cluster)
	return &ServedKinds{Coverage: coverage, Items: each(served, func(k *discovery.ServedKind) *ServedKind {
		return &ServedKind{k.Kind.Group, k.Version, k.Kind.Kind, k.Resource, k.Namespaced, k.ShortNames, k.Verbs, m.obj.Cluster, *k}
	})}
}

func (m *resource) Columns() []discovery.Cell { return discovery.Cells(m.obj) }
