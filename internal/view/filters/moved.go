// Package filters parses filters.
package filters

import "github.com/fleetgraph/fleetgraph/internal/view"

type Filter = view.Filter
