package cache

import (
	"hash/maphash"
	"maps"
	"weak"
)

// SharedKey stands for bytes that settle an object's [Shape]. With it, a packer can
// find the shape of a sibling or of an earlier version, which saves working it out.
type SharedKey [2]uint64

var gistSeed = maphash.MakeSeed()

// SharedKeyOf returns a hash that is too long for two texts to have by chance, and that differs in each process.
func SharedKeyOf(text []byte) SharedKey {
	return SharedKey{maphash.Bytes(hashSeed, text), maphash.Bytes(gistSeed, text)}
}

// Remember remembers the gist of a record that the packer has made, while any record has its shape.
func (p *Compressor) Remember(gist SharedKey, r *Record) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gists.set(gist, r.SharedFields)
}

// Lookup returns the shape that was noted with a gist, or nil.
func (p *Compressor) Lookup(gist SharedKey) *SharedFields {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.gists.get(gist)
}

// CompressShared is [Packer.Pack] for a draft whose shape is from [Packer.ShapeOf]. It
// returns nil if the body has outgrown that shape's basis, and needs a new one.
func (*Compressor) CompressShared(draft *Record, body []byte) *Record {
	s := scratches.Get().(*scratch)
	defer s.release()
	if !draft.suits(body, s) {
		return nil
	}
	draft.pack(body, s)
	return draft
}

// shapeMap holds shapes for as long as something else does. The zero value is empty.
type shapeMap[K comparable] struct {
	shapes  map[K]weak.Pointer[SharedFields]
	sweepAt int
}

func (m *shapeMap[K]) get(key K) *SharedFields { return m.shapes[key].Value() }

func (m *shapeMap[K]) set(key K, shape *SharedFields) {
	if m.shapes == nil {
		m.shapes = map[K]weak.Pointer[SharedFields]{}
	}
	if len(m.shapes) >= m.sweepAt {
		maps.DeleteFunc(m.shapes, func(_ K, s weak.Pointer[SharedFields]) bool { return s.Value() == nil })
		m.sweepAt = 2*len(m.shapes) + 64
	}
	m.shapes[key] = weak.Make(shape)
}
