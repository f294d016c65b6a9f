// Package health judges health.
package health

import "github.com/fleetgraph/fleetgraph/internal/view"

var Problems = view.Problems
