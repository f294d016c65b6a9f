package cache

import (
	"hash/maphash"
	"strings"
	"sync"
)

// internTable holds one string for each hash slot. Unlike a map of all strings, it has a fixed size and needs no
// eviction. A string that has been overwritten is merely stored twice.
var internTable struct {
	sync.Mutex
	texts [1 << 16]string
}

var hashSeed = maphash.MakeSeed()

// intern returns a copy of text, which is shared with other callers if the same text was seen recently.
func intern(text string) string {
	slot := &internTable.texts[maphash.String(hashSeed, text)%uint64(len(internTable.texts))]
	internTable.Lock()
	defer internTable.Unlock()
	if *slot != text {
		*slot = strings.Clone(text)
	}
	return *slot
}
