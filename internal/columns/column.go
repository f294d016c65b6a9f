// Package columns keeps one value for each record of a table, so that a scan reads small arrays and decodes nothing.
//
// A [Column] has a [Segment] for each of the table's chunks. It follows the table from one version to the next
// when it is used, and then evaluates only the rows that changed, or whose dependencies did. It holds no record,
// and knows nothing of rights: package view decides who may use which column.
package columns

import (
	"encoding/binary"
	"errors"
	"runtime"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/value"
)

// Dependencies is a set of the topics of other records, which a row's value was computed from.
type Dependencies string

// DependenciesOf returns a set of topics. It keeps 32 bits of each: a collision only has a row evaluated again.
func DependenciesOf(topics []cache.Topic) Dependencies {
	var packed []byte
	for _, topic := range topics {
		packed = binary.LittleEndian.AppendUint32(packed, uint32(topic))
	}
	return Dependencies(packed)
}

// Touched is the set of topics that changes have touched. The zero value is empty.
type Touched struct {
	topics map[uint32]struct{}
	// filter has a bit for each topic, which rules most others out without a lookup.
	filter *[filterWords]uint64
}

const filterWords = 256

// Add adds a topic.
func (t *Touched) Add(topic cache.Topic) {
	if t.topics == nil {
		t.topics, t.filter = map[uint32]struct{}{}, new([filterWords]uint64)
	}
	t.topics[uint32(topic)] = struct{}{}
	t.filter[uint32(topic)/64%filterWords] |= 1 << (topic % 64)
}

func (t *Touched) hasAny(packed string) bool {
	for ; t.topics != nil && packed != ""; packed = packed[4:] {
		topic := binary.LittleEndian.Uint32([]byte(packed[:4]))
		if t.filter[topic/64%filterWords]&(1<<(topic%64)) == 0 {
			continue
		}
		if _, found := t.topics[topic]; found {
			return true
		}
	}
	return false
}

// Evaluator returns a record's value. An error stops the update.
type Evaluator func(*cache.Record) (value.Value, Dependencies, error)

// Column is the values of one version of a table. It is immutable, and the zero value has no rows.
type Column struct {
	parts []*part
	bytes int
}

// part is the values of one chunk.
type part struct {
	versions []uint64
	values   *Segment
	// dependencies has each row's set as a text.
	dependencies *Segment
}

// Segment returns the values of one of the chunks that the column was updated to.
func (c Column) Segment(chunk int) *Segment { return c.parts[chunk].values }

// Bytes returns about the memory that the column takes.
func (c Column) Bytes() int { return c.bytes }

// ErrTooLarge means that the values are too large and too varied to be worth keeping.
var ErrTooLarge = errors.New("the column is too large")

// A column may take maxRowBytes for each row, and spareBytes more.
const maxRowBytes, spareBytes = 256, 256 << 10

// Update returns the column for a table's chunks. It keeps the value of each record that is the
// same as before and has no touched dependency, and evaluates the others.
func (c Column) Update(chunks []*cache.Chunk, touched *Touched, evaluate Evaluator) (Column, error) {
	if touched.topics == nil && slices.EqualFunc(c.parts, chunks, (*part).isOf) {
		return c, nil
	}
	u := updater{old: c.parts, touched: touched, evaluate: evaluate}
	next, allowed := Column{parts: make([]*part, len(chunks))}, spareBytes
	for i, chunk := range chunks {
		p, err := u.partOf(chunk)
		if err != nil {
			return Column{}, err
		}
		next.parts[i], next.bytes = p, next.bytes+p.values.bytes()+p.dependencies.bytes()
		allowed += maxRowBytes * len(chunk.Records)
		if next.bytes > allowed {
			return Column{}, ErrTooLarge
		}
	}
	return next, nil
}

func (p *part) isOf(chunk *cache.Chunk) bool { return &p.versions[0] == &chunk.Versions[0] }

func (p *part) hasTouched(touched *Touched) bool {
	return p.dependencies != nil && touched.hasAny(p.dependencies.texts)
}

// updater merges the old rows with the new ones. Both are in key order.
type updater struct {
	// old[0].versions[row] is the first old row that has not been passed.
	old []*part
	row int

	touched  *Touched
	evaluate Evaluator
	// early has the results of the current chunk that keepValues has evaluated.
	early                map[*cache.Record]result
	values, dependencies Builder
}

type result struct {
	value        value.Value
	dependencies Dependencies
}

// lookahead is how many old parts are searched for a record. If more were deleted at once, the rest is evaluated again.
const lookahead = 4

func (u *updater) partOf(chunk *cache.Chunk) (*part, error) {
	if i := slices.IndexFunc(u.old[:min(len(u.old), lookahead)], func(p *part) bool { return p.isOf(chunk) }); i >= 0 {
		same := u.old[i]
		u.old, u.row = u.old[i:], 0
		if !same.hasTouched(u.touched) {
			u.old = u.old[1:]
			return same, nil
		}
	}
	if same, err := u.keepValues(chunk); same != nil || err != nil {
		return same, err
	}
	evaluated := 0
	for i, record := range chunk.Records {
		if u.copyRow(chunk.Versions[i]) {
			continue
		}
		r, known := u.early[record]
		if !known {
			var err error
			r.value, r.dependencies, err = u.evaluate(record)
			if err != nil {
				return nil, err
			}
		}
		evaluated++
		u.values.Add(r.value)
		u.dependencies.Add(value.OfName(string(r.dependencies)))
	}
	if evaluated == len(chunk.Records) {
		runtime.Gosched() // A first build takes long, and other operations should not wait for it.
	}
	p := &part{versions: chunk.Versions, values: u.values.Segment(), dependencies: u.dependencies.Segment()}
	if p.dependencies.texts == "" {
		p.dependencies = nil
	}
	return p, nil
}

// keepValues returns a part with the segments of the next old one, if the chunk's changes have left every row's value
// as it was. Most changes do, since they are to other fields. Otherwise it returns nil.
func (u *updater) keepValues(chunk *cache.Chunk) (*part, error) {
	clear(u.early)
	if len(u.old) > 0 && u.row == len(u.old[0].versions) {
		u.old, u.row = u.old[1:], 0
	}
	if len(u.old) == 0 || u.row > 0 || len(u.old[0].versions) != len(chunk.Versions) {
		return nil, nil
	}
	old := u.old[0]
	anyTouched := old.hasTouched(u.touched)
	for row, version := range chunk.Versions {
		if version == old.versions[row] && (!anyTouched || !u.touched.hasAny(string(old.dependenciesAt(row)))) {
			continue
		}
		if version != old.versions[row] && slices.Contains(old.versions[max(0, row-maxShift):min(len(old.versions), row+maxShift)], version) {
			return nil, nil // The rows have moved.
		}
		v, dependencies, err := u.evaluate(chunk.Records[row])
		if err != nil {
			return nil, err
		}
		if u.early == nil {
			u.early = map[*cache.Record]result{}
		}
		u.early[chunk.Records[row]] = result{v, dependencies}
		if v != old.values.At(row) || dependencies != old.dependenciesAt(row) {
			return nil, nil
		}
	}
	u.old = u.old[1:]
	return &part{chunk.Versions, old.values, old.dependencies}, nil
}

// maxShift is how far keepValues looks for a row that has moved. It evaluates one that has moved further.
const maxShift = 64

func (p *part) dependenciesAt(row int) Dependencies {
	if p.dependencies == nil {
		return ""
	}
	return Dependencies(p.dependencies.At(row).Text)
}

// copyRow copies the old row of a version, and reports whether there is one that is still valid.
func (u *updater) copyRow(version uint64) bool {
	from := u.row
	for i, p := range u.old[:min(len(u.old), lookahead)] {
		at := slices.Index(p.versions[from:], version)
		if at < 0 {
			from = 0
			continue
		}
		row := from + at
		u.old, u.row = u.old[i:], row+1
		switch {
		case p.dependencies == nil:
			u.dependencies.Add(value.Value{})
		case u.touched.hasAny(p.dependencies.At(row).Text):
			return false
		default:
			u.dependencies.copyRow(p.dependencies, row)
		}
		u.values.copyRow(p.values, row)
		return true
	}
	return false
}
