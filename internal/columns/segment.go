package columns

import (
	"slices"
	"strings"

	"github.com/fleetgraph/fleetgraph/internal/value"
)

// Segment is the values of a few hundred rows, dictionary-coded. It is immutable, and has no pointers for
// the garbage collector to follow.
type Segment struct {
	// Codes has, for each row, the index of its value in the dictionary. A value may have several codes.
	Codes []uint16
	// Min and Max are the least and the greatest present value, or absent if there is none.
	Min, Max value.Value
	// HasAbsent is true if some row's value is absent or unknown, and HasUnknown if one is or contains an unknown.
	HasAbsent, HasUnknown bool

	kinds []value.Kind
	// numbers is nil if all are zero, and ends if all texts are empty.
	numbers []float64
	ends    []uint32
	texts   string
}

// Len returns the size of the dictionary.
func (s *Segment) Len() int { return len(s.kinds) }

// Value returns the value that has a code.
func (s *Segment) Value(code uint16) value.Value {
	v := value.Value{Kind: s.kinds[code]}
	if s.numbers != nil {
		v.Number = s.numbers[code]
	}
	if s.ends != nil {
		v.Text = s.texts[s.ends[code]:s.ends[code+1]]
	}
	return v
}

// At returns the value of a row.
func (s *Segment) At(row int) value.Value { return s.Value(s.Codes[row]) }

func (s *Segment) bytes() int {
	const header = 192
	if s == nil {
		return 0
	}
	return header + 2*len(s.Codes) + len(s.kinds) + 8*len(s.numbers) + 4*len(s.ends) + len(s.texts)
}

// Builder makes segments, one after another. The zero value is ready to use.
type Builder struct {
	codes  []uint16
	values []value.Value
	// index has the codes of the first indexed values. It is filled only once a linear search has become too slow.
	index             map[value.Value]uint16
	indexed, searches int
	// recoded maps the codes of source, plus one, to those of the new segment.
	source  *Segment
	recoded []uint16
}

// maxLinearSearches is how many values of a segment are looked up without an index. After a change, most rows are copied.
const maxLinearSearches = 8

// Add appends a row.
func (b *Builder) Add(v value.Value) { b.codes = append(b.codes, b.codeOf(v)) }

func (b *Builder) codeOf(v value.Value) uint16 {
	if last := len(b.codes) - 1; last >= 0 && b.values[b.codes[last]] == v {
		return b.codes[last]
	}
	code, found := b.find(v)
	if !found {
		code, b.values = uint16(len(b.values)), append(b.values, v)
	}
	return code
}

func (b *Builder) find(v value.Value) (code uint16, found bool) {
	b.searches++
	if b.searches <= maxLinearSearches {
		i := slices.Index(b.values, v)
		return uint16(i), i >= 0
	}
	if b.index == nil {
		b.index = map[value.Value]uint16{}
	}
	for ; b.indexed < len(b.values); b.indexed++ {
		b.index[b.values[b.indexed]] = uint16(b.indexed)
	}
	code, found = b.index[v]
	return code, found
}

// smallDictionary is the size up to which a copied value is looked for among those that the new segment already has.
const smallDictionary = 16

// copyRow appends a row of another segment. That hashes nothing.
func (b *Builder) copyRow(from *Segment, row int) {
	if b.source != from {
		b.source, b.recoded = from, append(b.recoded[:0], make([]uint16, from.Len())...)
	}
	old := from.Codes[row]
	if b.recoded[old] == 0 {
		v := from.Value(old)
		at := -1
		if len(b.values) <= smallDictionary {
			at = slices.Index(b.values, v)
		}
		if at < 0 {
			at, b.values = len(b.values), append(b.values, v)
		}
		b.recoded[old] = uint16(at + 1)
	}
	b.codes = append(b.codes, b.recoded[old]-1)
}

// Segment returns the rows that were added since the last call.
func (b *Builder) Segment() *Segment {
	s := &Segment{Codes: slices.Clone(b.codes), kinds: make([]value.Kind, len(b.values))}
	size, hasNumbers := 0, false
	for _, v := range b.values {
		size, hasNumbers = size+len(v.Text), hasNumbers || v.Number != 0
	}
	if hasNumbers {
		s.numbers = make([]float64, len(b.values))
	}
	if size > 0 {
		s.ends = make([]uint32, len(b.values)+1)
	}
	var texts strings.Builder
	texts.Grow(size)
	for code, v := range b.values {
		s.kinds[code] = v.Kind
		if hasNumbers {
			s.numbers[code] = v.Number
		}
		if size > 0 {
			texts.WriteString(v.Text)
			s.ends[code+1] = uint32(texts.Len())
		}
	}
	s.texts = texts.String()
	s.summarize()

	clear(b.values)
	clear(b.index)
	*b = Builder{codes: b.codes[:0], values: b.values[:0], index: b.index, recoded: b.recoded}
	return s
}

func (s *Segment) summarize() {
	for code := range uint16(s.Len()) {
		v := s.Value(code)
		if v.Kind >= value.List {
			_, unknown := v.FirstUnknown()
			s.HasUnknown = s.HasUnknown || unknown
		}
		switch {
		case !v.Present():
			s.HasAbsent = true
		case !s.Min.Present():
			s.Min, s.Max = v, v
		case value.Compare(v, s.Min) < 0:
			s.Min = v
		case value.Compare(v, s.Max) > 0:
			s.Max = v
		}
	}
}
