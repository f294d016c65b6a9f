package bytecache

import (
	"testing"
)

func TestEvictsTheLeastRecentlyUsed(t *testing.T) {
	c := New[int](3 * (EntryOverhead + 10))
	for _, key := range []string{"a", "b", "b", "c", "a", "d"} {
		c.Add(key, 1, 10)
	}
	for key, want := range map[string]bool{"a": true, "b": false, "c": true, "d": true} {
		if _, kept := c.Get(key); kept != want {
			t.Errorf("%s: kept is %t", key, kept)
		}
	}
}
