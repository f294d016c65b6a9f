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

// header starts a stored frame, which goes on with its ids and then its cells, all big-endian.
type header struct {
	// Polls comes first, so that pollsSize bytes tell which of two frames knows more.
	Polls, Series uint32
	Full          bool
}

const pollsSize = 4

var errDamaged = errors.New("it is not a bucket of usage history")

func (f *frame) encode() []byte {
	var data bytes.Buffer
	for _, part := range []any{header{f.polls, uint32(len(f.ids)), f.full}, f.ids, f.cells} {
		if err := binary.Write(&data, binary.BigEndian, part); err != nil {
			panic(err) // every part has a fixed size
		}
	}
	return data.Bytes()
}

func decode(start int64, data []byte) (*frame, error) {
	var h header
	r := bytes.NewReader(data)
	if binary.Read(r, binary.BigEndian, &h) != nil || h.Series > maxSeries || r.Len() != int(h.Series)*(binary.Size(id(0))+binary.Size(cell{})) {
		return nil, errDamaged
	}
	f := &frame{start: start, polls: h.Polls, full: h.Full, ids: make([]id, h.Series), cells: make([]cell, h.Series)}
	err := errors.Join(binary.Read(r, binary.BigEndian, f.ids), binary.Read(r, binary.BigEndian, f.cells))
	if err != nil || !slices.IsSorted(f.ids) || slices.ContainsFunc(f.cells, cell.damaged) {
		return nil, errDamaged
	}
	return f, nil
}

func (c cell) damaged() bool {
	for _, g := range c.Gauges {
		for _, v := range [...]float32{g.Mean, g.Peak, g.Requests, g.PeakPercent} {
			if v < 0 || v > math.MaxFloat32 {
				return true
			}
		}
	}
	return c.Polls == 0
}
