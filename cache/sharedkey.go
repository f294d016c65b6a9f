package cache

import (
	"hash/maphash"
	"maps"
	"weak"
)

// SharedKey is a hash of the bytes that determine an object's [SharedFields]. With it a caller can reuse those of
// a sibling or of an earlier version, without decoding that part of the object.
type SharedKey [2]uint64

var secondSeed = maphash.MakeSeed()

// SharedKeyOf hashes bytes. With 128 bits a chance collision is negligible, and the seeds differ in each process.
func SharedKeyOf(text []byte) SharedKey {
	return SharedKey{maphash.Bytes(hashSeed, text), maphash.Bytes(secondSeed, text)}
}

// Remember stores a record's shared fields under a key, for as long as any record uses them.
func (c *Compressor) Remember(key SharedKey, r *Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byKey.set(key, r.SharedFields)
}

// Lookup returns the shared fields that were remembered under a key, or nil.
func (c *Compressor) Lookup(key SharedKey) *SharedFields {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byKey.get(key)
}

// CompressShared is [Compressor.Compress] for a draft whose shared fields come from [Compressor.Lookup]. It
// returns nil if the body has outgrown their delta base. The caller must then use Compress.
func (*Compressor) CompressShared(draft *Record, body []byte) *Record {
	s := scratchPool.Get().(*scratch)
	defer s.release()
	if !draft.fits(body, s) {
		return nil
	}
	draft.compress(body, s)
	return draft
}

// sharedMap is a map whose values are weak pointers. The zero value is empty.
type sharedMap[K comparable] struct {
	entries map[K]weak.Pointer[SharedFields]
	sweepAt int
}

func (m *sharedMap[K]) get(key K) *SharedFields { return m.entries[key].Value() }

func (m *sharedMap[K]) set(key K, shared *SharedFields) {
	if m.entries == nil {
		m.entries = map[K]weak.Pointer[SharedFields]{}
	}
	if len(m.entries) >= m.sweepAt {
		maps.DeleteFunc(m.entries, func(_ K, s weak.Pointer[SharedFields]) bool { return s.Value() == nil })
		m.sweepAt = 2*len(m.entries) + 64
	}
	m.entries[key] = weak.Make(shared)
}
