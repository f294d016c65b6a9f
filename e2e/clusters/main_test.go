// Package clusters_test tests how clusters are added, lost and found again, and the registry.
package clusters_test

import (
	"testing"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestMain(m *testing.M) { h.Main(m) }
