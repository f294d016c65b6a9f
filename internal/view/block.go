package view

import (
	"slices"
	"sync"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/columns"
	"github.com/fleetgraph/fleetgraph/internal/value"
)

// Block is up to a few hundred of a range's matches, in key order, with their values. Its segments
// may also have values of other rows: read only the rows of [Block.Spans].
type Block struct {
	Range *Range
	// Values has a segment for each reader.
	Values []*columns.Segment

	records []*cache.Record
	// rows holds positions, of which start is that of the first record.
	rows  columns.Rows
	start int
}

// Spans yields the block's matches, as intervals of rows.
func (b *Block) Spans(yield func(start, end int) bool) {
	for _, span := range b.rows {
		if !yield(max(int(span.Start)-b.start, 0), min(int(span.End)-b.start, len(b.records))) {
			return
		}
	}
}

// isWhole reports whether every row of the block is a match.
func (b *Block) isWhole() bool {
	return int(b.rows[0].Start) <= b.start && int(b.rows[0].End) >= b.start+len(b.records)
}

// Object returns the object of one of the rows of [Block.Spans].
func (b *Block) Object(row int) Object { return Object{b.Range.Cluster, b.Range.Kind, b.records[row]} }

// Ends returns the first and the last match.
func (b *Block) Ends() (first, last Object) {
	return b.Object(max(int(b.rows[0].Start)-b.start, 0)), b.Object(min(int(b.rows[len(b.rows)-1].End)-b.start, len(b.records)) - 1)
}

// Counts returns how many matches have each code of the first segment. It reuses the slice that it is given.
func (b *Block) Counts(counts []int32) []int32 {
	segment := b.Values[0]
	counts = append(counts[:0], make([]int32, segment.Len())...)
	for start, end := range b.Spans {
		if len(counts) == 1 {
			counts[0] += int32(end - start)
			continue
		}
		for _, code := range segment.Codes[start:end] {
			counts[code]++
		}
	}
	return counts
}

// Blocks returns the range's matches with their values, and the gap behind the first value that is unknown, if any.
func (r *Range) Blocks(readers ...*Reader) (blocks []Block, _ *Gap) {
	blocks, _ = r.blocks(readers)
	return blocks, firstGap(blocks)
}

// blocks also reports whether the rows are positions in the table.
func (r *Range) blocks(readers []*Reader) (_ []Block, inTable bool) {
	if r.Columnar() {
		if blocks, ok := r.columnBlocks(r.matches(), readers...); ok {
			return blocks, true
		}
	}
	return r.readBlocks(readers), false
}

func firstGap(blocks []Block) *Gap {
	for i := range blocks {
		b := &blocks[i]
		for _, segment := range b.Values {
			for start, end := range b.Spans {
				for row := start; segment.HasUnknown && row < end; row++ {
					if gap := b.Range.Cluster.gapBehind(segment.At(row)); gap != nil {
						return gap
					}
				}
			}
		}
	}
	return nil
}

// rowsPerUnit is how many values of a column cost as much to read as one record.
const rowsPerUnit = 8

// columnBlocks returns some rows of the table with the values of columns, if the caller may use those.
// The cost depends only on the number of rows, and not on whether the columns had to be built.
func (r *Range) columnBlocks(rows columns.Rows, readers ...*Reader) (blocks []Block, ok bool) {
	if !r.Columnar() {
		return nil, false
	}
	if len(rows) == 0 || r.Cluster.v.Stopped() {
		return nil, true
	}
	chunks := r.table.Chunks()
	segments := make([]*columns.Segment, len(chunks)*len(readers))
	for i, reader := range readers {
		values, ok := r.column(reader.of(r.Kind), chunks)
		if !ok {
			return nil, false
		}
		for chunk := range chunks {
			segments[chunk*len(readers)+i] = values.Segment(chunk)
		}
	}
	r.Cluster.v.Spend(len(readers) * (CostSeek + rows.Count()/rowsPerUnit))
	blocks, start := make([]Block, 0, len(chunks)), 0
	for i, chunk := range chunks {
		if touching := rows.Touching(start, start+len(chunk.Records)); len(touching) > 0 {
			blocks = append(blocks, Block{r, segments[i*len(readers):][:len(readers)], chunk.Records, touching, start})
		}
		start += len(chunk.Records)
	}
	return blocks, true
}

const readBlockSize = 512

var builders = sync.Pool{New: func() any { return new(columns.Builder) }}

// readBlocks reads the matches one by one.
func (r *Range) readBlocks(readers []*Reader) (blocks []Block) {
	var records []*cache.Record
	for o := range r.All() {
		records = append(records, o.Record)
	}
	if len(records) == 0 {
		return nil
	}
	for part := range slices.Chunk(records, readBlockSize) {
		blocks = append(blocks, Block{Range: r, records: part, rows: columns.Rows{{End: int32(len(part))}}})
	}
	builder := builders.Get().(*columns.Builder)
	for _, reader := range readers {
		read := reader.batch(r)
		for i := range blocks {
			b, bytes := &blocks[i], 0
			for row := range b.records {
				v := read(b.Object(row))
				builder.Add(v)
				bytes += len(v.Text)
			}
			b.Values = append(b.Values, builder.Segment())
			if r.Cluster.v.Stopped() || !r.Cluster.v.Allocate(bytes) {
				return nil
			}
		}
	}
	builders.Put(builder)
	return blocks
}

// Piece is those of a range's matches that have one value.
type Piece struct {
	Range Range
	Size  int
}

// Partition divides the matches by their values, and returns the gap behind the first that is unknown. An object
// whose value is a list is in the piece of each distinct element, or with none in that of the absent value.
// What is unknown is in no piece. It stops once there are more pieces than limit, and those must not be read.
func (r *Range) Partition(reader *Reader, limit int) (map[value.Value]*Piece, *Gap) {
	blocks, inTable := r.blocks([]*Reader{reader})
	pieces := map[value.Value]*Piece{}
	index := newPieceIndex(blocks)
	// Most queries only count, so the rows of the pieces are found when the first is read.
	assign := sync.OnceFunc(func() { index.assignRows(blocks) })
	var counts []int32
	var values []value.Value
	for i := range blocks {
		counts = blocks[i].Counts(counts)
		for code, count := range counts {
			index.starts = append(index.starts, int32(len(index.pieces)))
			if count == 0 {
				continue
			}
			values = appendDistinct(values[:0], blocks[i].Values[0].Value(uint16(code)))
			for _, v := range values {
				piece := pieces[v]
				if piece == nil {
					piece = &Piece{Range: *r}
					piece.Range.where, piece.Range.Keys, piece.Range.selected = nil, nil, nil
					if inTable {
						piece.Range.selected = &selection{find: assign}
					}
					pieces[v] = piece
				}
				piece.Size += int(count)
				index.pieces = append(index.pieces, piece)
				if len(pieces) > limit {
					return pieces, nil
				}
			}
		}
	}
	index.starts = append(index.starts, int32(len(index.pieces)))
	if !inTable {
		assign()
	}
	return pieces, firstGap(blocks)
}

// pieceIndex has the pieces of each code of each block in turn, so that no value is looked up twice.
type pieceIndex struct {
	pieces []*Piece
	// starts has the index of each code's first piece, and then the number of all.
	starts []int32
}

func newPieceIndex(blocks []Block) *pieceIndex {
	codes := 0
	for i := range blocks {
		codes += blocks[i].Values[0].Len()
	}
	return &pieceIndex{make([]*Piece, 0, codes), make([]int32, 0, codes+1)}
}

// assignRows gives each piece its rows, or its keys if the blocks were read one by one.
func (x *pieceIndex) assignRows(blocks []Block) {
	starts := x.starts
	for i := range blocks {
		b, segment := &blocks[i], blocks[i].Values[0]
		for start, end := range b.Spans {
			for start < end {
				code, past := segment.Codes[start], start+1
				for past < end && segment.Codes[past] == code {
					past++
				}
				for _, piece := range x.pieces[starts[code]:starts[code+1]] {
					piece.add(b, start, past)
				}
				start = past
			}
		}
		starts = starts[segment.Len():]
	}
}

func (p *Piece) add(b *Block, start, end int) {
	if p.Range.selected != nil {
		p.Range.selected.rows.Add(b.start+start, b.start+end)
		return
	}
	for _, record := range b.records[start:end] {
		p.Range.Keys = append(p.Range.Keys, *record.Key)
	}
}

// appendDistinct appends the values that an object is grouped under.
func appendDistinct(values []value.Value, v value.Value) []value.Value {
	switch {
	case v.Kind == value.Unknown:
		return values
	case v.Kind != value.List:
		return append(values, v)
	case v.Text == "":
		return append(values, value.Value{})
	}
	for element := range v.Elements() {
		if element.Kind != value.Unknown {
			values = append(values, element)
		}
	}
	slices.SortFunc(values, value.Compare)
	return slices.Compact(values)
}
