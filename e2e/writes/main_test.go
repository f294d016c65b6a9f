// Package writes_test tests mutations of objects, and how their input is coerced.
package writes_test

import (
	"testing"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestMain(m *testing.M) { h.Main(m) }
