package server

import (
	"cmp"
	"time"
)

// Limits bounds what one client may cost. A zero field takes its default.
type Limits struct {
	// RequestBytes bounds a request body and a websocket message. Default 1 MiB.
	RequestBytes int64
	// QueryTokens bounds the lexical tokens of a document. Default 15,000.
	QueryTokens int
	// SocketOperations bounds the operations running on one websocket. Default 256.
	SocketOperations int
	// InitTimeout is how long a new websocket may wait before it sends
	// connection_init. Default 10 s.
	InitTimeout time.Duration
	// KeepAlive is the time between pings on a stream. Default 15 s, half of
	// what the older websocket client waits for.
	KeepAlive time.Duration
	// ClientTimeout is how long a client may take to send a request, to accept
	// a write or to answer a ping before it is dropped. Default 30 s.
	ClientTimeout time.Duration
}

func (l Limits) withDefaults() Limits {
	return Limits{
		RequestBytes:     cmp.Or(l.RequestBytes, 1<<20),
		QueryTokens:      cmp.Or(l.QueryTokens, 15_000),
		SocketOperations: cmp.Or(l.SocketOperations, 256),
		InitTimeout:      cmp.Or(l.InitTimeout, 10*time.Second),
		KeepAlive:        cmp.Or(l.KeepAlive, 15*time.Second),
		ClientTimeout:    cmp.Or(l.ClientTimeout, 30*time.Second),
	}
}
