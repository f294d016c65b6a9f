package lists

import (
	"slices"

	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
)

// ClusterFilter joins the arguments of a list of clusters, each of which may be nil, into one filter.
func ClusterFilter(selector *string, resourceGroups []string, filter *filters.Filter) (*filters.Filter, error) {
	if filter == nil {
		return &filters.Filter{ClusterSelector: selector, ResourceGroups: resourceGroups}, nil
	}
	if name := objectsOnly(filter); name != "" {
		return nil, view.BadInput("filter: %s does not apply to clusters; use where", name)
	}
	joined := *filter
	if selector != nil || resourceGroups != nil {
		joined.And = append(slices.Clip(joined.And), &filters.Filter{ClusterSelector: selector, ResourceGroups: resourceGroups})
	}
	return &joined, nil
}

// objectsOnly names a field of the filter, at any depth, that only Kubernetes objects can match, or is empty.
func objectsOnly(f *filters.Filter) string {
	switch {
	case f == nil:
		return ""
	case f.Namespaces != nil:
		return "namespaces"
	case f.Health != nil:
		return "health"
	case f.Nodes != nil:
		return "nodes"
	case f.Kinds != nil:
		return "kinds"
	case f.Images != nil:
		return "images"
	case f.FieldSelector != nil:
		return "fieldSelector"
	case f.Cel != nil:
		return "cel"
	}
	for _, nested := range slices.Concat(f.And, f.Or) {
		if name := objectsOnly(nested); name != "" {
			return name
		}
	}
	return objectsOnly(f.Not)
}
