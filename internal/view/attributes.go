package view

import (
	"slices"
	"strings"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// allowsKind reports whether the filter's kinds, if it has any, include this one.
func (f *Filter) allowsKind(kind cache.Kind) bool {
	return !f.namesKinds() || anyNamesKind(f.Kinds, kind)
}

// namesKind reports whether name means the kind. A final dot stands for the core group.
func namesKind(name string, kind cache.Kind) bool {
	name, group, qualified := strings.Cut(name, ".")
	return strings.EqualFold(name, kind.Kind) && (!qualified || strings.EqualFold(group, kind.Group))
}

func (o Object) onNode(nodes []string) bool {
	switch {
	case o.Kind == kinds.Pod:
		return inSet(nodes, o.Node)
	case o.Kind == kinds.Node:
		return inSet(nodes, o.Name)
	case o.IsWorkload():
		for pod := range o.list(o.Pods()).All() {
			if inSet(nodes, pod.Node) {
				return true
			}
		}
	}
	return false
}

// Images returns the images of a pod or of a workload's template, sorted.
func (o Object) Images() []string { return slices.Collect(o.Suffixes(kinds.ImagePrefix)) }
