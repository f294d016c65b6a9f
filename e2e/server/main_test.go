// Package server_test tests authentication, limits, compression, metrics and traces.
package server_test

import (
	"testing"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestMain(m *testing.M) { h.Main(m) }
