package cache

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"weak"

	"github.com/klauspost/compress/s2"
)

const (
	// maxInterned bounds a packer's table of namespaces, nodes and statuses.
	maxInterned = 1 << 15
	// dictionarySlack is the spare capacity without which s2 copies a dictionary on every use.
	dictionarySlack = 16
)

// Packer turns the objects of one kind in one cluster into records. Objects
// with the same controller are nearly identical, so they share one [Shape]
// and are compressed against one of their number.
//
// The zero value is ready, and safe for concurrent use.
type Packer struct {
	mu sync.Mutex
	// families holds the latest shape under each controller's UID.
	families map[string]weak.Pointer[Shape]
	sweepAt  int
	// general is the dictionary of objects that have no sibling.
	general  []byte
	interned map[string]string
	scratch  []byte
}

// Pack completes a draft, whose Key and Shape must be set, with the object's
// labels and its encoded form. It takes the draft over and only reads the rest.
func (p *Packer) Pack(draft *Record, labels map[string]string, body []byte) *Record {
	shape := draft.Shape
	for key, value := range labels {
		shape.Terms = append(shape.Terms, LabelTerm(key, value))
	}
	for _, owner := range shape.Owners {
		if owner.Controller {
			shape.Terms = append(shape.Terms, ControllerTerm(owner.UID))
		} else {
			shape.Terms = append(shape.Terms, OwnerTerm(owner.UID))
		}
	}
	slices.Sort(shape.Terms)
	shape.Terms = slices.Clone(slices.Compact(shape.Terms))

	p.mu.Lock()
	defer p.mu.Unlock()
	draft.Namespace = p.intern(draft.Namespace)
	draft.Node = p.intern(draft.Node)
	draft.Status = p.intern(draft.Status)
	draft.Shape = p.share(shape, body)
	p.scratch = s2.MakeDict(draft.dictionary, nil).Encode(p.scratch, body)
	draft.packed = bytes.Clone(p.scratch)
	return draft
}

// Body returns the bytes that the record was packed with.
func (r *Record) Body() ([]byte, error) {
	body, err := s2.MakeDict(r.dictionary, nil).Decode(nil, r.packed)
	if err != nil {
		return nil, fmt.Errorf("unpack %s: %w", r.Name, err)
	}
	return body, nil
}

// share gives shape a dictionary, and returns its sibling's shape instead if they are equal.
func (p *Packer) share(shape *Shape, body []byte) *Shape {
	if p.general == nil {
		p.general = newDictionary(body)
	}
	shape.dictionary = p.general
	controller := shape.Controller()
	if controller == nil {
		return shape
	}
	if sibling := p.families[controller.UID].Value(); sibling != nil {
		shape.adoptTerms(sibling)
		// A family's first pod is often still pending, and lacks the status
		// that its running siblings share: move on to a fuller example.
		outgrown := min(len(body), s2.MaxDictSize) > len(sibling.dictionary)*5/4
		if outgrown || &sibling.dictionary[0] == &p.general[0] {
			shape.dictionary = newDictionary(body)
		} else if shape.dictionary = sibling.dictionary; reflect.DeepEqual(shape, sibling) {
			return sibling
		}
	}
	p.remember(controller.UID, shape)
	return shape
}

// adoptTerms swaps each term for the sibling's copy of it, if there is one.
func (s *Shape) adoptTerms(sibling *Shape) {
	for i, term := range s.Terms {
		if at, found := slices.BinarySearch(sibling.Terms, term); found {
			s.Terms[i] = sibling.Terms[at]
		}
	}
}

func (p *Packer) remember(uid string, shape *Shape) {
	if p.families == nil {
		p.families = map[string]weak.Pointer[Shape]{}
	}
	if len(p.families) >= p.sweepAt {
		maps.DeleteFunc(p.families, func(_ string, s weak.Pointer[Shape]) bool { return s.Value() == nil })
		p.sweepAt = 2*len(p.families) + 64
	}
	p.families[uid] = weak.Make(shape)
}

func (p *Packer) intern(s string) string {
	if known, ok := p.interned[s]; ok {
		return known
	}
	if p.interned == nil || len(p.interned) >= maxInterned {
		p.interned = map[string]string{}
	}
	p.interned[s] = s
	return s
}

func newDictionary(body []byte) []byte {
	size := min(max(len(body), s2.MinDictSize), s2.MaxDictSize)
	dictionary := make([]byte, size, size+dictionarySlack)
	copy(dictionary, body)
	return dictionary
}
