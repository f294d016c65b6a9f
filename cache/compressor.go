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
	// The most examples in a dictionary, the most bytes of each, and the most bytes in all.
	maxExamples, maxExample, maxDictionary = 4, 6 << 10, 12 << 10
	// maxReference is the most bytes of a reference body. Reading any sibling decompresses that much.
	maxReference = 16 << 10
	// maxScratch is the size of the largest buffer that is reused.
	maxScratch = 64 << 10
)

// deltaBase is the data against which the bodies of sibling records are delta-encoded.
type deltaBase struct {
	// dictionary holds a few example objects of the kind.
	dictionary string
	// reference, if set, is the body of one sibling, as a delta from the dictionary.
	reference string
}

// Compressor turns the objects of one kind in one cluster into records. Siblings, which are objects with the same
// controller, are nearly identical. So they share one [SharedFields], and each body is stored as a delta from that
// of one sibling.
//
// The zero value is ready to use, and safe for concurrent use.
type Compressor struct {
	mu sync.Mutex
	// byController holds the latest shared fields for each controller's UID.
	byController sharedMap[string]
	byKey        sharedMap[SharedKey]
	// dictionary only grows, so earlier records share a prefix of it.
	dictionary strings.Builder
	examples   int
}

type scratch struct {
	encoder       delta.Encoder
	window, delta []byte
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// diff returns the delta from the window's content to body. The result is valid until the next call.
func (s *scratch) diff(body []byte) []byte {
	start := len(s.window)
	s.window = append(s.window, body...)
	s.delta = s.encoder.Append(s.delta[:0], s.window, start)
	return s.delta
}

func (s *scratch) release() {
	if cap(s.window) <= maxScratch {
		scratchPool.Put(s)
	}
}

// Compress completes a draft, whose Key and SharedFields must be set, with the object's labels and its encoded
// body. It takes ownership of the draft, and does not keep labels or body.
func (c *Compressor) Compress(draft *Record, labels map[string]string, body []byte) *Record {
	draft.addTerms(labels)
	s := scratchPool.Get().(*scratch)
	defer s.release()
	draft.SharedFields = c.share(draft.SharedFields, body, s)
	draft.compress(body, s)
	return draft
}

// compress stores a body. The window must hold the record's expanded delta base.
func (r *Record) compress(body []byte, s *scratch) {
	r.Namespace, r.Node, r.Status = intern(r.Namespace), intern(r.Node), intern(r.Status)
	s.window = r.appendIdentity(s.window)
	r.setBody(s.diff(body))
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

// appendIdentity extends a delta base with the hot fields that the body repeats and that differ between siblings.
func (r *Record) appendIdentity(base []byte) []byte {
	for _, text := range [...]string{r.Name, r.UID, r.ResourceVersion, r.Node} {
		base = append(base, text...)
	}
	return base
}

// setBody stores the compressed body in one allocation with the UID and the resourceVersion.
func (r *Record) setBody(body []byte) {
	all := r.UID + r.ResourceVersion + string(body)
	version, rest := len(r.UID), len(r.UID)+len(r.ResourceVersion)
	r.UID, r.ResourceVersion, r.body = all[:version], all[version:rest], all[rest:]
}

// Body returns the object's encoded form, decompressed.
func (r *Record) Body() ([]byte, error) {
	s := scratchPool.Get().(*scratch)
	defer s.release()
	err := r.expand(s)
	if err == nil {
		s.window = r.appendIdentity(s.window)
		start := len(s.window)
		s.window, err = delta.Apply(s.window, []byte(r.body))
		if err == nil {
			return slices.Clone(s.window[start:]), nil
		}
	}
	return nil, fmt.Errorf("decompress %s: %w", r.Name, err)
}

// Same reports whether two records hold the same version of the same object. It compares the bodies too, because a
// cluster that was restored from a backup reuses resourceVersions.
func (r *Record) Same(other *Record) bool {
	if r.UID != other.UID || r.ResourceVersion != other.ResourceVersion || r.ResourceVersion == "" {
		return false
	}
	if r.deltaBase == other.deltaBase {
		return r.body == other.body
	}
	body, err := r.Body()
	otherBody, otherErr := other.Body()
	return err == nil && otherErr == nil && slices.Equal(body, otherBody)
}

// expand fills the window with the reference body or, if there is none, with the dictionary.
func (b deltaBase) expand(s *scratch) (err error) {
	s.window = append(s.window[:0], b.dictionary...)
	if b.reference == "" {
		return nil
	}
	s.window, err = delta.Apply(s.window, []byte(b.reference))
	if err == nil {
		s.window = append(s.window[:0], s.window[len(b.dictionary):]...)
	}
	return err
}

// fits expands the base, and reports whether it is a good one for a body. A controller's first pod is often still
// pending, and so lacks the status that its running siblings have in common.
func (b deltaBase) fits(body []byte, s *scratch) bool {
	return b.expand(s) == nil && (b.reference == "" || min(len(body), maxReference) <= len(s.window)*9/8)
}

// share sets the delta base of shared. If a sibling has equal shared fields, it returns those instead. It leaves
// the base expanded in the window.
func (c *Compressor) share(shared *SharedFields, body []byte, s *scratch) *SharedFields {
	c.mu.Lock()
	defer c.mu.Unlock()
	controller := shared.Controller()
	if controller == nil {
		c.addExample(body, s)
		s.window, shared.dictionary = append(s.window[:0], c.dictionary.String()...), c.dictionary.String()
		return shared.compact(&SharedFields{})
	}
	sibling, body := c.byController.get(controller.UID), body[:min(len(body), maxReference)]
	if sibling != nil && sibling.fits(body, s) {
		shared.deltaBase = sibling.deltaBase
		if shared.equal(sibling) {
			return sibling
		}
	} else {
		c.addExample(body, s)
		s.window = append(s.window[:0], c.dictionary.String()...)
		shared.deltaBase = deltaBase{c.dictionary.String(), string(s.diff(body))}
		s.window = append(s.window[:0], body...)
	}
	if sibling == nil {
		sibling = &SharedFields{}
	}
	shared = shared.compact(sibling)
	c.byController.set(shared.Controller().UID, shared)
	return shared
}

// addExample adds a body to the dictionary, unless that is full or already has most of it.
func (c *Compressor) addExample(body []byte, s *scratch) {
	example := body[:min(len(body), maxExample)]
	if c.examples == maxExamples || c.dictionary.Len()+len(example) > maxDictionary {
		return
	}
	s.window = append(s.window[:0], c.dictionary.String()...)
	if len(s.diff(example)) > len(example)/4 {
		c.dictionary.Write(example)
		c.examples++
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

// compact reuses the strings and slices of a sibling where they are equal, interns the rest, and drops spare
// capacity.
func (s *SharedFields) compact(sibling *SharedFields) *SharedFields {
	terms := make([]string, len(s.Terms))
	for i, term := range s.Terms {
		if at, found := slices.BinarySearch(sibling.Terms, term); found {
			terms[i] = sibling.Terms[at]
		} else {
			terms[i] = intern(term)
		}
	}
	s.Terms = terms
	if s.Load.equal(sibling.Load) {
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
