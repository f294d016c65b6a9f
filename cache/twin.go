package cache

import "bytes"

// twin is a record together with its gist: bytes that settle all of its hot
// fields but its identity. A list has siblings in a row, and most have one gist.
type twin struct {
	gist   []byte
	record *Record
}

// Note remembers, for a short while, the gist of a record that the packer has made.
func (p *Packer) Note(gist []byte, r *Record) {
	p.mu.Lock()
	defer p.mu.Unlock()
	spare := p.twins[len(p.twins)-1].gist
	copy(p.twins[1:], p.twins[:])
	p.twins[0] = twin{append(spare[:0], gist...), new(*r)}
}

// PackTwin makes a record after one that was noted with the same gist, or
// returns nil. Identify must set all that the gist does not settle.
func (p *Packer) PackTwin(gist, body []byte, identify func(*Record)) *Record {
	r := p.twinOf(gist)
	s := scratches.Get().(*scratch)
	defer s.release()
	if r == nil || r.expand(s) != nil {
		return nil
	}
	identify(r)
	r.pack(body, s)
	return r
}

func (p *Packer) twinOf(gist []byte) *Record {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, t := range p.twins {
		if t.record != nil && bytes.Equal(t.gist, gist) {
			copy(p.twins[1:], p.twins[:i])
			p.twins[0] = t
			return new(*t.record)
		}
	}
	return nil
}
