// Package compare compares workloads.
package compare

import "github.com/fleetgraph/fleetgraph/internal/view"

var Workloads = (*view.View).Compare
