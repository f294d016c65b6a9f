// Package queries_test tests what queries answer, against kubectl and the API server.
package queries_test

import (
	"testing"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestMain(m *testing.M) { h.Main(m) }
