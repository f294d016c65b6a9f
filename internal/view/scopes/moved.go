// Package scopes says which objects a list is about.
package scopes

import "github.com/fleetgraph/fleetgraph/internal/view"

type Scope = view.Scope

var (
	All       = view.All
	Resources = view.Resources
	Clusters  = view.Clusters
	Workloads = view.Workloads
	Search    = view.SearchFor
)
