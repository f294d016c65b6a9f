package cache_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetgraph/fleetgraph/cache"
)

func TestSameIdentity(t *testing.T) {
	id := cache.NewIdentity
	for _, test := range []struct {
		name, a, b string
		want       bool
	}{
		{"a new authority", id("one", "old"), id("one", "new"), true},
		{"rebuilt under the same authority", id("one", "ca"), id("two", "ca"), false},
		{"one side may not read the UID", id("one", "ca"), id("", "ca"), true},
		{"neither may, and the authorities differ", id("", "ca"), id("", "other"), false},
		{"one is not known", id("one", "ca"), "", false},
		{"neither is known", "", "", false},
	} {
		assert.Equal(t, test.want, cache.SameIdentity(test.a, test.b), test.name)
		assert.Equal(t, test.want, cache.SameIdentity(test.b, test.a), test.name)
	}
}
