package cache

import (
	"hash/maphash"
	"iter"

	"github.com/fleetgraph/fleetgraph/cache/internal/tree"
)

// Chunk is up to 512 adjacent records of a table. It is immutable, and later versions of the table
// have the same Chunk until one of its records changes. Readers make chunks; the writer does no work for them.
type Chunk struct {
	Records []*Record
	// Versions has a hash of each record's content. It keeps no record alive, so a cache can hold
	// on to it, and later tell which records are the same. Equal chunks share the array.
	Versions []uint64
}

// Chunks returns all of the table's records, in order.
func (t *Table) Chunks() []*Chunk { return appendChunks(nil, t.records) }

func appendChunks(chunks []*Chunk, records tree.Tree[*Record]) []*Chunk {
	switch {
	case records.Len() == 0:
	case records.Height() <= 1:
		chunks = append(chunks, chunkOf(records))
	default:
		for child := range records.Children {
			chunks = appendChunks(chunks, child)
		}
	}
	return chunks
}

// chunkOf returns the chunk of a leaf, or of a branch of leaves. After a change, only one leaf is hashed again.
func chunkOf(records tree.Tree[*Record]) *Chunk {
	return tree.Memo(records, func() *Chunk {
		c := &Chunk{Records: records.Items(), Versions: make([]uint64, 0, records.Len())}
		if c.Records != nil {
			for _, r := range c.Records {
				c.Versions = append(c.Versions, maphash.Comparable(hashSeed, [...]string{r.Namespace, r.Name, r.UID, r.ResourceVersion, r.body}))
			}
			return c
		}
		c.Records = make([]*Record, 0, records.Len())
		for leaf := range records.Children {
			part := chunkOf(leaf)
			c.Records, c.Versions = append(c.Records, part.Records...), append(c.Versions, part.Versions...)
		}
		return c
	})
}

// Position returns the number of records before a key.
func (t *Table) Position(key Key) int { return t.position(key) }

// Positions yields the positions of a range's records, as ascending half-open intervals.
func (t *Table) Positions(in Range) iter.Seq2[int, int] {
	first, past := in.bounds()
	return t.spans(in.Term, first, past, false)
}

// Between yields the records at the positions in [start, end), forward or backward.
func (t *Table) Between(start, end int, backward bool) iter.Seq[*Record] {
	return t.records.Between(start, end, backward)
}
