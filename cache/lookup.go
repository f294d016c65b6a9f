package cache

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache/internal/tree"
)

// lookup finds records by the hashes of their keys. In a large fleet nothing is in the
// processor's cache, and each step of a search by key would wait for three reads of memory.
type lookup struct{ tree.Tree[hashedRecord] }

type hashedRecord struct {
	hash uint64
	*Record
}

func hashOf(key Key) uint64 { return maphash.Comparable(hashSeed, key) }

// compare orders by hash, and reads the records only if those are equal.
func (h hashedRecord) compare(other hashedRecord) int {
	if h.hash != other.hash {
		return cmp.Compare(h.hash, other.hash)
	}
	return h.Compare(*other.Key)
}

func lookupOf(records []*Record) lookup {
	all := make([]hashedRecord, len(records))
	for i, r := range records {
		all[i] = hashedRecord{hashOf(*r.Key), r}
	}
	slices.SortFunc(all, hashedRecord.compare)
	return lookup{tree.Of(all)}
}

func (l lookup) find(key Key) (h hashedRecord, at int, found bool) {
	sought := hashedRecord{hashOf(key), &Record{Key: &key}}
	return l.Search(func(h hashedRecord) int { return h.compare(sought) })
}

// with returns the lookup in which a key has this record, or with nil none.
func (l lookup) with(key Key, r *Record) lookup {
	next := hashedRecord{hashOf(key), r}
	switch _, at, found := l.find(key); {
	case r == nil:
		return lookup{l.Delete(at)}
	case found:
		return lookup{l.Set(at, next)}
	default:
		return lookup{l.Insert(at, next)}
	}
}
