package cache

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fleetgraph/fleetgraph/cache/internal/delta"
)

const (
	// A dictionary holds so many examples, of so many bytes each and in all.
	maxExamples, maxExample, maxDictionary = 4, 6 << 10, 12 << 10
	// maxFounder is how much of a body its siblings build on. Reading any of them expands that much.
	maxFounder = 16 << 10
	// maxScratch is the largest buffer that is kept for the next object.
	maxScratch = 64 << 10
)

// basis is what the bodies of a shape's records are deltas from.
type basis struct {
	// dictionary holds a few of the kind's objects.
	dictionary string
	// founder, if there is one, is a sibling's body, as a delta from the dictionary.
	founder string
}

// Compressor turns the objects of one kind in one cluster into records. Objects
// with the same controller are nearly identical, so they share one [Shape]
// and are stored as their difference from one of their number.
//
// The zero value is ready, and safe for concurrent use.
type Compressor struct {
	mu sync.Mutex
	// families holds the latest shape under each controller's UID.
	families shapeMap[string]
	gists    shapeMap[SharedKey]
	// dictionary is that of new shapes. Earlier ones share its start.
	dictionary strings.Builder
	examples   int
}

type scratch struct {
	encoder       delta.Encoder
	window, delta []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// diff returns the delta from the window's content to body. It is good until the next call.
func (s *scratch) diff(body []byte) []byte {
	start := len(s.window)
	s.window = append(s.window, body...)
	s.delta = s.encoder.Append(s.delta[:0], s.window, start)
	return s.delta
}

func (s *scratch) release() {
	if cap(s.window) <= maxScratch {
		scratches.Put(s)
	}
}

// Compress completes a draft, whose Key and Shape must be set, with the object's
// labels and its encoded form. It takes the draft over and only reads the rest.
func (p *Compressor) Compress(draft *Record, labels map[string]string, body []byte) *Record {
	draft.addTerms(labels)
	s := scratches.Get().(*scratch)
	defer s.release()
	draft.SharedFields = p.share(draft.SharedFields, body, s)
	draft.pack(body, s)
	return draft
}

// pack stores a body, given the record's basis expanded.
func (r *Record) pack(body []byte, s *scratch) {
	r.Namespace, r.Node, r.Status = intern(r.Namespace), intern(r.Node), intern(r.Status)
	s.window = r.appendIdentity(s.window)
	r.setPacked(s.diff(body))
}

func (s *SharedFields) addTerms(labels map[string]string) {
	s.Terms = slices.Grow(s.Terms, len(labels)+len(s.Owners))
	for key, value := range labels {
		s.Terms = append(s.Terms, LabelTerm(key, value))
	}
	for _, owner := range s.Owners {
		if owner.Controller {
			s.Terms = append(s.Terms, ControllerTerm(owner.UID))
		} else {
			s.Terms = append(s.Terms, OwnerTerm(owner.UID))
		}
	}
	slices.Sort(s.Terms)
	s.Terms = slices.Compact(s.Terms)
}

// appendIdentity adds to a base the hot fields that a body repeats and no sibling has.
func (r *Record) appendIdentity(base []byte) []byte {
	for _, text := range [...]string{r.Name, r.UID, r.ResourceVersion, r.Node} {
		base = append(base, text...)
	}
	return base
}

// setPacked puts what only this version has into one allocation.
func (r *Record) setPacked(packed []byte) {
	all := r.UID + r.ResourceVersion + string(packed)
	version, rest := len(r.UID), len(r.UID)+len(r.ResourceVersion)
	r.UID, r.ResourceVersion, r.packed = all[:version], all[version:rest], all[rest:]
}

// Body returns the bytes that the record was packed with.
func (r *Record) Body() ([]byte, error) {
	s := scratches.Get().(*scratch)
	defer s.release()
	err := r.expand(s)
	if err == nil {
		s.window = r.appendIdentity(s.window)
		start := len(s.window)
		if s.window, err = delta.Apply(s.window, []byte(r.packed)); err == nil {
			return slices.Clone(s.window[start:]), nil
		}
	}
	return nil, fmt.Errorf("unpack %s: %w", r.Name, err)
}

// Same reports whether two records hold one version of one object. The resourceVersion does not
// settle that: a cluster that was restored from a backup gives out the same ones again.
func (r *Record) Same(other *Record) bool {
	if r.UID != other.UID || r.ResourceVersion != other.ResourceVersion || r.ResourceVersion == "" {
		return false
	}
	if r.basis == other.basis {
		return r.packed == other.packed
	}
	body, err := r.Body()
	otherBody, otherErr := other.Body()
	return err == nil && otherErr == nil && slices.Equal(body, otherBody)
}

// expand fills the window with the founder's body, or without one the dictionary.
func (b basis) expand(s *scratch) (err error) {
	if s.window = append(s.window[:0], b.dictionary...); b.founder == "" {
		return nil
	}
	if s.window, err = delta.Apply(s.window, []byte(b.founder)); err == nil {
		s.window = append(s.window[:0], s.window[len(b.dictionary):]...)
	}
	return err
}

// suits expands the basis, and reports whether a body should be stored on it. A family's first
// pod is often still pending, and lacks the status that its running siblings share.
func (b basis) suits(body []byte, s *scratch) bool {
	return b.expand(s) == nil && (b.founder == "" || min(len(body), maxFounder) <= len(s.window)*9/8)
}

// share gives a shape its basis, and returns its sibling's shape instead if
// they are equal. It leaves the basis expanded.
func (p *Compressor) share(shape *SharedFields, body []byte, s *scratch) *SharedFields {
	p.mu.Lock()
	defer p.mu.Unlock()
	controller := shape.Controller()
	if controller == nil {
		p.learn(body, s)
		s.window, shape.dictionary = append(s.window[:0], p.dictionary.String()...), p.dictionary.String()
		return shape.compact(&SharedFields{})
	}
	sibling, body := p.families.get(controller.UID), body[:min(len(body), maxFounder)]
	if sibling != nil && sibling.suits(body, s) {
		if shape.basis = sibling.basis; shape.equal(sibling) {
			return sibling
		}
	} else {
		p.learn(body, s)
		s.window = append(s.window[:0], p.dictionary.String()...)
		shape.basis = basis{p.dictionary.String(), string(s.diff(body))}
		s.window = append(s.window[:0], body...)
	}
	if sibling == nil {
		sibling = &SharedFields{}
	}
	shape = shape.compact(sibling)
	p.families.set(shape.Controller().UID, shape)
	return shape
}

// learn adds a body to a dictionary that has room, if a good part of it is new.
func (p *Compressor) learn(body []byte, s *scratch) {
	example := body[:min(len(body), maxExample)]
	if p.examples == maxExamples || p.dictionary.Len()+len(example) > maxDictionary {
		return
	}
	if s.window = append(s.window[:0], p.dictionary.String()...); len(s.diff(example)) > len(example)/4 {
		p.dictionary.Write(example)
		p.examples++
	}
}

func (s *SharedFields) equal(other *SharedFields) bool {
	return slices.Equal(s.Terms, other.Terms) && slices.Equal(s.Owners, other.Owners) && s.Load.equal(other.Load)
}

func (l *Load) equal(other *Load) bool {
	if l == nil || other == nil {
		return l == other
	}
	return l.Requests == other.Requests && l.Limits == other.Limits && l.Allocatable == other.Allocatable &&
		l.Unbounded == other.Unbounded && maps.Equal(l.Other, other.Other)
}

// compact makes a shape share what it can with a sibling's and with any other, and hold no spare room.
func (s *SharedFields) compact(sibling *SharedFields) *SharedFields {
	terms := make([]string, len(s.Terms))
	for i, term := range s.Terms {
		if at, found := slices.BinarySearch(sibling.Terms, term); found {
			terms[i] = sibling.Terms[at]
		} else {
			terms[i] = intern(term)
		}
	}
	if s.Terms = terms; s.Load.equal(sibling.Load) {
		s.Load = sibling.Load
	}
	if slices.Equal(s.Owners, sibling.Owners) {
		s.Owners = sibling.Owners
		return s
	}
	for i, owner := range s.Owners {
		s.Owners[i].APIVersion, s.Owners[i].Kind = intern(owner.APIVersion), intern(owner.Kind)
		if at, found := slices.BinarySearch(terms, ControllerTerm(owner.UID)); found {
			s.Owners[i].UID = terms[at][len(controllerPrefix):]
		}
	}
	return s
}
