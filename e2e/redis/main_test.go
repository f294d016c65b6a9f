// Package redis_test tests replicas that share a Redis.
package redis_test

import (
	"testing"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestMain(m *testing.M) { h.Main(m) }
