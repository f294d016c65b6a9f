package view

import (
	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// servers adds up whole clusters. It reads them through one list, so that a server with two names counts once.
type servers struct {
	v *View
	// names is sorted, and not nil.
	names []string
}

// serversOf returns the servers of one or more clusters, which are in order.
func serversOf(clusters ...Cluster) servers {
	s := servers{v: clusters[0].v}
	for _, c := range clusters {
		s.names = append(s.names, c.Name())
	}
	return s
}

func (s servers) list(scope Scope) *List {
	return s.v.plan(scope, &matcher{filter: Filter{Clusters: s.names}})
}

// addUsed adds the use of the nodes, which counts what runs outside pods too.
func (s servers) addUsed(t *sum) { t.addList(s.list(All(kinds.Node)), true) }

// addReserved adds what is reserved on the nodes, so it leaves out pods that have none yet.
func (s servers) addReserved(t *sum) {
	t.addList(s.list(All(kinds.Pod)), false)
	unscheduled := Scope{name: "unscheduled", parts: fixedParts(part{kind: kinds.Pod, in: cache.Range{Term: cache.NodeTerm("")}})}
	t.Totals = t.Sub(s.list(unscheduled).totals())
}

func (s servers) addRoom(t *sum) { t.addList(s.list(All(kinds.Node)), false) }
