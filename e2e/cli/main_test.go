// Package cli_test tests the command line and the configuration.
package cli_test

import (
	"testing"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestMain(m *testing.M) { h.Main(m) }
