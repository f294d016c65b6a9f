package history

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// formatVersion is in every key. It covers the tiers' widths, ids, scales and the layout below.
const formatVersion = 1

// header starts a stored bucket. It is followed by the IDs and then the aggregates, all big-endian.
type header struct {
	// Polls comes first, so that reading pollsSize bytes is enough to compare two copies of a bucket.
	Polls, Series uint32
	Truncated     bool
}

const pollsSize = 4

var errCorrupt = errors.New("not a valid bucket of usage history")

func (b *bucket) encode() []byte {
	var data bytes.Buffer
	for _, part := range []any{header{b.polls, uint32(len(b.ids)), b.truncated}, b.ids, b.aggregates} {
		if err := binary.Write(&data, binary.BigEndian, part); err != nil {
			panic(err) // Every part has a fixed size.
		}
	}
	return data.Bytes()
}

func decode(start int64, data []byte) (*bucket, error) {
	var h header
	r := bytes.NewReader(data)
	if binary.Read(r, binary.BigEndian, &h) != nil || h.Series > maxSeries || r.Len() != int(h.Series)*(binary.Size(seriesID(0))+binary.Size(aggregate{})) {
		return nil, errCorrupt
	}
	b := &bucket{start: start, polls: h.Polls, truncated: h.Truncated, ids: make([]seriesID, h.Series), aggregates: make([]aggregate, h.Series)}
	err := errors.Join(binary.Read(r, binary.BigEndian, b.ids), binary.Read(r, binary.BigEndian, b.aggregates))
	if err != nil || !slices.IsSorted(b.ids) || slices.ContainsFunc(b.aggregates, aggregate.corrupt) {
		return nil, errCorrupt
	}
	return b, nil
}

func (c aggregate) corrupt() bool {
	for _, g := range c.Stats {
		for _, v := range [...]float32{g.Mean, g.Peak, g.Requests, g.PeakPercent} {
			if v < 0 || v > math.MaxFloat32 {
				return true
			}
		}
	}
	return c.Polls == 0
}
