// Package browser_test tests the dashboard and GraphiQL in Chromium.
package browser_test

import (
	"testing"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestMain(m *testing.M) { h.Main(m) }
