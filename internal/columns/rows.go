package columns

import (
	"slices"
	"sort"
)

// Span is the positions in [Start, End) of a table.
type Span struct{ Start, End int32 }

// Rows is a set of positions in a table, as ascending spans that do not overlap.
// The pods of one template are adjacent, so most sets have few spans.
type Rows []Span

// Add appends positions that lie after all others.
func (r *Rows) Add(start, end int) {
	switch last := len(*r) - 1; {
	case start >= end:
	case last >= 0 && int((*r)[last].End) == start:
		(*r)[last].End = int32(end)
	default:
		*r = append(*r, Span{int32(start), int32(end)})
	}
}

// Count returns the number of positions.
func (r Rows) Count() (n int) {
	for _, span := range r {
		n += int(span.End - span.Start)
	}
	return n
}

// Has reports whether a position is in the set.
func (r Rows) Has(position int) bool { return len(r.Touching(position, position+1)) > 0 }

// Touching returns the spans that have a position in [start, end). The first and the last may reach beyond that.
func (r Rows) Touching(start, end int) Rows {
	r = r[sort.Search(len(r), func(i int) bool { return int(r[i].End) > start }):]
	return r[:sort.Search(len(r), func(i int) bool { return int(r[i].Start) >= end })]
}

// Minus returns the positions that are not in other. The result may share memory with r.
func (r Rows) Minus(other Rows) (rest Rows) {
	if len(other) == 0 {
		return slices.Clip(r)
	}
	for _, span := range r {
		for len(other) > 0 && other[0].Start < span.End {
			rest.Add(int(span.Start), int(other[0].Start))
			span.Start = max(span.Start, other[0].End)
			if other[0].End > span.End {
				break
			}
			other = other[1:]
		}
		rest.Add(int(span.Start), int(span.End))
	}
	return rest
}

// Intersect returns the positions that are in both sets.
func (r Rows) Intersect(other Rows) Rows { return r.Minus(r.Minus(other)) }

// Union returns the positions that are in either set. The result may share memory with one of them.
func (r Rows) Union(other Rows) (all Rows) {
	switch {
	case len(r) == 0:
		return slices.Clip(other)
	case len(other) == 0:
		return slices.Clip(r)
	}
	end := 0
	for len(r) > 0 || len(other) > 0 {
		if len(r) == 0 || len(other) > 0 && other[0].Start < r[0].Start {
			r, other = other, r
		}
		all.Add(max(end, int(r[0].Start)), int(r[0].End))
		end, r = max(end, int(r[0].End)), r[1:]
	}
	return all
}
