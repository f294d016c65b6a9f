package main

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/tidwall/gjson"
)

type transport string

const (
	overSocket transport = "websocket"
	overSSE    transport = "SSE"
)

// stream is one operation on a connection of its own.
type stream struct {
	// next waits for a response, and returns its data. It gives up when the context of open ends.
	next func() (gjson.Result, error)
	// leave ends the stream as its protocol asks, and drop just closes the connection.
	leave, drop func()
}

func (g *gateway) open(ctx context.Context, over transport, op operation) (*stream, error) {
	if over == overSocket {
		return g.openSocket(ctx, op)
	}
	body, err := send(ctx, g.url+"/graphql", "text/event-stream", &op)
	if err != nil {
		return nil, err
	}
	lines, drop := bufio.NewReader(body), func() { _ = body.Close() }
	return &stream{leave: drop, drop: drop, next: func() (gjson.Result, error) {
		for {
			line, err := lines.ReadString('\n')
			if err != nil {
				return gjson.Result{}, err
			}
			if strings.HasPrefix(line, "data: {") {
				return dataOf(gjson.Parse(strings.TrimPrefix(line, "data: ")))
			}
		}
	}}, nil
}

func (g *gateway) openSocket(ctx context.Context, op operation) (*stream, error) {
	options := &websocket.DialOptions{Subprotocols: []string{"graphql-transport-ws"}}
	conn, _, err := websocket.Dial(ctx, g.url+"/graphql", options) //nolint:bodyclose // The library owns the body.
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1)
	s := &stream{drop: func() { _ = conn.CloseNow() }}
	s.leave = func() {
		_ = wsjson.Write(ctx, conn, map[string]any{"type": "complete", "id": "1"})
		_ = conn.Close(websocket.StatusNormalClosure, "")
	}
	s.next = func() (gjson.Result, error) {
		for {
			_, text, err := conn.Read(ctx)
			if err != nil {
				return gjson.Result{}, err
			}
			switch message := gjson.ParseBytes(text); message.Get("type").Str {
			case "connection_ack":
				if err := wsjson.Write(ctx, conn, map[string]any{"type": "subscribe", "id": "1", "payload": op}); err != nil {
					return gjson.Result{}, err
				}
			case "next":
				return dataOf(message.Get("payload"))
			default:
				return gjson.Result{}, fmt.Errorf("the operation ended: %.500s", text)
			}
		}
	}
	if err := wsjson.Write(ctx, conn, map[string]any{"type": "connection_init"}); err != nil {
		s.drop()
		return nil, err
	}
	return s, nil
}
