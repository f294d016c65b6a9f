package cache

import (
	"hash/maphash"
	"strings"
	"sync"
)

// recent holds one text for each hash. Unlike a full table of texts it costs
// nothing for one that never repeats, and needs no sweeping; a text that it has
// lost is merely held twice.
var recent struct {
	sync.Mutex
	texts [1 << 16]string
}

var hashSeed = maphash.MakeSeed()

// intern returns a copy of text, which is shared with others if it was seen lately.
func intern(text string) string {
	slot := &recent.texts[maphash.String(hashSeed, text)%uint64(len(recent.texts))]
	recent.Lock()
	defer recent.Unlock()
	if *slot != text {
		*slot = strings.Clone(text)
	}
	return *slot
}
