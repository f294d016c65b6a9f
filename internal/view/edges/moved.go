// Package edges follows edges.
package edges

import "github.com/fleetgraph/fleetgraph/internal/view"

var Pods = view.Object.Pods
