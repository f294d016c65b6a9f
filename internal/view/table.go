package view

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// table returns the table to read for a kind in one namespace, or in all given none, and the
// gap that any answer from it has, if any. The table is nil if nothing is known. It asks for an
// on-demand kind or namespace to be watched, so check the caller's rights first.
func (c Cluster) table(kind *kinds.Kind, namespace string) (*cache.Table, *Gap) {
	t, gap := c.tableAsIs(kind, namespace)
	if c.isFetched(kind) {
		return t, gap
	}
	demand := Demand{Cluster: c.Name(), Kind: kind.GroupKind}
	if c.perNamespace(kind) != nil && isNamespaceName(namespace) {
		demand.Namespace = namespace
	}
	if kind.Watch != kinds.Always || demand.Namespace != "" {
		c.v.demand(demand, gap != nil && gap.Reason == GapSyncing && c.data.State == cache.Ready)
	}
	return t, gap
}

// tableAsIs is table without the demand.
func (c Cluster) tableAsIs(kind *kinds.Kind, namespace string) (*cache.Table, *Gap) {
	if c.bypassesCache(kind) {
		return c.fetch(kind, cache.Key{Namespace: namespace})
	}
	return c.cachedTable(kind, namespace)
}

// cachedTable is tableAsIs for a kind that the caller may be shown from the cache.
func (c Cluster) cachedTable(kind *kinds.Kind, namespace string) (*cache.Table, *Gap) {
	c.read(cache.TableStatusChanged, kind.GroupKind)
	t, gap := c.data.Table(kind.GroupKind), c.stateGap()
	var status cache.TableStatus
	held := cache.Range{}
	switch {
	case t == nil:
	case !t.PerNamespace():
		status = t.TableStatus
	case isNamespaceName(namespace):
		status, held.Namespace = t.In(namespace), namespace
	case namespace != "":
		return t, gap // No namespace has such a name, so there is nothing to watch.
	case t.State == cache.TableReady && gap == nil:
		return t, c.beyondGateway(kind, t)
	default:
		status = t.TableStatus
	}
	switch {
	case gap != nil:
	case status.State == cache.TableSyncing:
		gap = c.gap(GapSyncing, "%s objects are still being listed", kind.GroupKind)
	case status.State != cache.TableReady:
		gap = c.gap(tableGaps[status.State], "%s", c.detail(status.Message, tableGist(kind, status.State)))
	}
	if status.State == cache.TableSyncing || status.State == cache.TableForbidden || status.State != cache.TableReady && t.Count(held) == 0 {
		t = nil
	}
	return t, gap
}

// perNamespace returns a kind's table if the gateway may list the kind only in single namespaces, and else nil.
func (c Cluster) perNamespace(kind *kinds.Kind) *cache.Table {
	if t := c.data.Table(kind.GroupKind); t != nil && t.PerNamespace() && !c.bypassesCache(kind) {
		return t
	}
	return nil
}

// watched narrows a question about every namespace to those that the gateway is configured to
// watch, where it may not list the kind cluster-wide. Namespaces that other queries have named
// are left out, so that the answer does not depend on them.
func (c Cluster) watched(kind *kinds.Kind, namespaces []string) ([]string, *Gap) {
	t := c.perNamespace(kind)
	if t == nil || t.State == cache.TableForbidden || !slices.Equal(namespaces, everywhere) {
		return namespaces, nil
	}
	c.read(cache.TableStatusChanged, kind.GroupKind)
	return t.ConfiguredNamespaces(), c.beyondGateway(kind, t)
}

func isNamespaceName(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

var tableGaps = [...]GapReason{
	cache.TableForbidden: GapForbidden, cache.TableNotServed: GapNotServed, cache.TableFailed: GapFailed,
}

func tableGist(kind *kinds.Kind, state cache.TableState) string {
	switch name := kindName(kind.GroupKind); state {
	case cache.TableForbidden:
		return "the gateway may not watch " + name + " objects"
	case cache.TableNotServed:
		return "the cluster does not serve the kind " + name
	default:
		return name + " objects cannot be listed just now"
	}
}

// beyondGateway is the gap of a question about every namespace, where the gateway may list only single ones.
func (c Cluster) beyondGateway(kind *kinds.Kind, t *cache.Table) *Gap {
	where := c.detail(strings.Join(t.ConfiguredNamespaces(), ", "), "some namespaces")
	return c.gap(GapForbidden, "the gateway may not list %s objects cluster-wide, and looked only in %s: name other namespaces in the filter",
		kind.GroupKind, where)
}
