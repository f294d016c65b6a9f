package server

import (
	"context"
	"sync"
)

// maxRoomBytes bounds the buffers that are used again.
const maxRoomBytes = 512 << 10

// room is a buffer that requests use in turn, so that answers are not most of the garbage.
type room struct{ bytes []byte }

var rooms = sync.Pool{New: func() any { return new(room) }}

func takeRoom() *room { return rooms.Get().(*room) }

// free ends the use of all that was written to the room.
func (r *room) free() {
	if cap(r.bytes) <= maxRoomBytes {
		r.bytes = r.bytes[:0]
		rooms.Put(r)
	}
}

type roomKey struct{}

// withRoom lends a query the room for its data. A stream's data is shared and kept, and gets none.
func withRoom(ctx context.Context, r *room) context.Context {
	return context.WithValue(ctx, roomKey{}, r)
}

// roomOf returns the room that was lent, or else a new one.
func roomOf(ctx context.Context) *room {
	if r, ok := ctx.Value(roomKey{}).(*room); ok {
		return r
	}
	return new(room)
}
