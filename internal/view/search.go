package view

import (
	"strings"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// Search is the objects of many kinds whose name holds text, in any letter
// case. It looks in the kinds that the filter, which may be nil, names.
// Otherwise it looks in the default kinds, except those whose names only repeat another object's.
func Search(text string, filter *Filter) Scope {
	text = strings.ToLower(text)
	keep := func(o Object) bool { return strings.Contains(strings.ToLower(o.Name), text) }
	named := filter.namesKinds()
	return Scope{name: "search/" + text, nested: true, anyKind: true, findsWorkloads: !named, parts: func(c Cluster) (parts []part, _ []Gap) {
		found, gaps := c.kindsFor(filter)
		for _, kind := range found {
			if named || kind != kinds.Event && kind != kinds.EndpointSlice && kind != kinds.ControllerRevision {
				parts = append(parts, part{kind: kind, keep: keep, optional: !named})
			}
		}
		return parts, gaps
	}}
}

// SearchFor is [Search] under whichever filter the list has.
func SearchFor(text string) Scope {
	return Scope{filtered: func(filter *Filter) Scope { return Search(text, filter) }}
}
