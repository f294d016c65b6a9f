// Package streams_test tests subscriptions, live queries and pod logs.
package streams_test

import (
	"testing"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestMain(m *testing.M) { h.Main(m) }
