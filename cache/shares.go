package cache

import (
	"iter"
	"slices"
	"unsafe"
	"weak"
)

// Shares has what each record of one version of a table adds to a sum, in small arrays. Any set of its rows can be
// added up exactly, without reading a record or looking up a sample. It is immutable, keeps neither the table nor
// its samples alive, and the zero value has no rows.
type Shares struct {
	table weak.Pointer[Table]
	// poll is zero if the shares are without measured use.
	poll  weak.Pointer[Samples]
	parts []*sharePart
	// ends has the position that follows each part.
	ends  []int
	bytes int
}

// sharePart is the shares of one chunk.
type sharePart struct {
	versions []uint64
	rows     []share
	// loads has the distinct loads of the active rows.
	loads []Load
	// low and high have the two words of each row's measured use. Either is nil if all are zero, as high mostly is.
	low, high [][2]uint64
}

type share struct {
	restarts int32
	// load is an index into the part's loads, plus one. It is zero if the object is not active.
	load uint16
	// flags has a bit for each of the counts that the row is in.
	flags uint8
}

// The bits of a share's flags.
const (
	degradedBit = iota
	sampledBit
	awaitedBit
)

// Bytes returns about the memory that the shares take.
func (s Shares) Bytes() int { return s.bytes }

// Update returns the shares of a table, with the measured use if that is wanted. It reads only the records that have
// changed, unless the use is from another poll.
func (s Shares) Update(t *Table, withUse bool) Shares {
	b, poll := shareBuilder{}, weak.Pointer[Samples]{}
	if withUse {
		b.samples, poll = t.Samples, weak.Make(t.Samples)
	}
	if poll == s.poll {
		if s.table.Value() == t {
			return s
		}
		b.old = s.parts
	}
	next, end := Shares{table: weak.Make(t), poll: poll}, 0
	for _, chunk := range t.Chunks() {
		part := b.partOf(chunk)
		end += len(part.rows)
		next.parts, next.ends, next.bytes = append(next.parts, part), append(next.ends, end), next.bytes+part.bytes()
	}
	return next
}

// Totals adds up the records at some positions, given as ascending half-open intervals.
func (s Shares) Totals(spans iter.Seq2[int, int]) (sum Totals) {
	s.eachPart(spans, func(p *sharePart, start, end int) {
		p.addCounts(&sum, start, end)
		p.addUse(&sum.Used, start, end)
		p.eachLoad(start, end, sum.addLoad)
	})
	return sum
}

// ResourceTotals is Totals for a resource other than CPU and memory.
func (s Shares) ResourceTotals(spans iter.Seq2[int, int], name string) (sum ResourceTotals) {
	// Many templates have the same other resources, and most have none, so a run goes on until those differ.
	var run Resources
	var length int32
	s.eachPart(spans, func(p *sharePart, start, end int) {
		p.eachLoad(start, end, func(l *Load, n int32) {
			if l.Other != run {
				sum, run, length = sum.Add(run.totals(name, length)), l.Other, 0
			}
			length += n
		})
	})
	return sum.Add(run.totals(name, length))
}

// eachPart cuts intervals of positions into intervals of the parts' rows.
func (s Shares) eachPart(spans iter.Seq2[int, int], visit func(p *sharePart, start, end int)) {
	i := 0
	for start, end := range spans {
		for start < end {
			if s.ends[i] <= start {
				i, _ = slices.BinarySearch(s.ends, start+1)
			}
			first, past := s.ends[i]-len(s.parts[i].rows), min(end, s.ends[i])
			visit(s.parts[i], start-first, past-first)
			start = past
		}
	}
}

func (p *sharePart) addCounts(sum *Totals, start, end int) {
	var restarts int64
	var degraded, sampled, awaited int32
	for _, row := range p.rows[start:end] {
		restarts += int64(row.restarts)
		degraded += int32(row.flags >> degradedBit & 1)
		sampled += int32(row.flags >> sampledBit & 1)
		awaited += int32(row.flags >> awaitedBit & 1)
	}
	sum.Count += int32(end - start)
	sum.Restarts += restarts
	sum.Degraded += degraded
	sum.Sampled += sampled
	sum.Awaited += awaited
}

func (p *sharePart) addUse(used *Amount, start, end int) {
	cpu, memory := used[CPU], used[Memory]
	if p.low != nil {
		for _, words := range p.low[start:end] {
			cpu, memory = cpu.Add(Quantity{lo: words[CPU]}), memory.Add(Quantity{lo: words[Memory]})
		}
	}
	if p.high != nil {
		for _, words := range p.high[start:end] {
			cpu.hi, memory.hi = cpu.hi+words[CPU], memory.hi+words[Memory]
		}
	}
	*used = Amount{cpu, memory}
}

// eachLoad visits each run of active rows that have one load, as the pods of a template do.
func (p *sharePart) eachLoad(start, end int, visit func(l *Load, n int32)) {
	for rows := p.rows[start:end]; len(rows) > 0; {
		load, n := rows[0].load, 1
		for n < len(rows) && rows[n].load == load {
			n++
		}
		if load != 0 {
			visit(&p.loads[load-1], int32(n))
		}
		rows = rows[n:]
	}
}

func (p *sharePart) bytes() int {
	return int(unsafe.Sizeof(*p)) + cap(p.rows)*int(unsafe.Sizeof(share{})) + cap(p.loads)*int(unsafe.Sizeof(Load{})) +
		(len(p.low)+len(p.high))*int(unsafe.Sizeof([2]uint64{}))
}

func (p *sharePart) use(row int) (used Amount) {
	if p.low != nil {
		used[CPU].lo, used[Memory].lo = p.low[row][CPU], p.low[row][Memory]
	}
	if p.high != nil {
		used[CPU].hi, used[Memory].hi = p.high[row][CPU], p.high[row][Memory]
	}
	return used
}

func (p *sharePart) setUse(row int, used Amount) {
	set := func(all *[][2]uint64, words [2]uint64) {
		if words == [2]uint64{} {
			return
		}
		if *all == nil {
			*all = make([][2]uint64, len(p.rows))
		}
		(*all)[row] = words
	}
	set(&p.low, [2]uint64{used[CPU].lo, used[Memory].lo})
	set(&p.high, [2]uint64{used[CPU].hi, used[Memory].hi})
}

// shareBuilder merges the old rows with the new ones. Both are in key order.
type shareBuilder struct {
	// samples is nil if the use is not wanted.
	samples *Samples
	// old[0].rows[row] is the first old row that has not been passed.
	old []*sharePart
	row int

	// loads are those of the part that is being built, and codes has their indexes plus one.
	loads []Load
	codes map[Load]uint16
	// last is the load that lastCode is of.
	last     *Load
	lastCode uint16
}

// shareLookahead is how many old parts are searched for a record. If more were deleted at once, the rest is read again.
const shareLookahead = 3

func (b *shareBuilder) partOf(chunk *Chunk) *sharePart {
	for i, old := range b.old {
		if &old.versions[0] == &chunk.Versions[0] {
			b.old, b.row = b.old[i+1:], 0
			return old
		}
	}
	p := &sharePart{versions: chunk.Versions, rows: make([]share, len(chunk.Records))}
	b.loads, b.codes, b.last = b.loads[:0], map[Load]uint16{}, nil
	for i, r := range chunk.Records {
		old, row := b.find(chunk.Versions[i])
		if old == nil {
			b.read(p, i, r)
			continue
		}
		p.rows[i] = old.rows[row]
		if load := old.rows[row].load; load != 0 {
			p.rows[i].load = b.codeOf(&old.loads[load-1])
		}
		p.setUse(i, old.use(row))
	}
	p.loads = slices.Clone(b.loads)
	return p
}

// find returns the old row of a version, or a nil part.
func (b *shareBuilder) find(version uint64) (_ *sharePart, row int) {
	from := b.row
	for i, p := range b.old[:min(len(b.old), shareLookahead)] {
		if at := slices.Index(p.versions[from:], version); at >= 0 {
			b.old, b.row = b.old[i:], from+at+1
			return p, from + at
		}
		from = 0
	}
	return nil, 0
}

func (b *shareBuilder) read(p *sharePart, row int, r *Record) {
	var sample *Reading
	if b.samples != nil {
		sample = b.samples.Of(r)
	}
	t := TotalsOf(r, sample)
	p.rows[row] = share{restarts: r.Restarts, flags: uint8(t.Degraded<<degradedBit | t.Sampled<<sampledBit | t.Awaited<<awaitedBit)}
	if t.Active > 0 {
		p.rows[row].load = b.codeOf(r.Load)
	}
	p.setUse(row, t.Used)
}

func (b *shareBuilder) codeOf(l *Load) uint16 {
	if l == b.last {
		return b.lastCode
	}
	code := b.codes[*l]
	if code == 0 {
		b.loads = append(b.loads, *l)
		code = uint16(len(b.loads))
		b.codes[*l] = code
	}
	b.last, b.lastCode = l, code
	return code
}
