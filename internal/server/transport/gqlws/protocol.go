package gqlws

import (
	"encoding/json"

	"github.com/coder/websocket"

	"github.com/fleetgraph/fleetgraph/internal/server/transport"
)

// Close codes of graphql-transport-ws. The legacy protocol defines none, and gets the same.
const (
	closeBadMessage     websocket.StatusCode = 4400
	closeNotInitialised websocket.StatusCode = 4401
	closeForbidden      websocket.StatusCode = 4403
	closeBadSubprotocol websocket.StatusCode = 4406
	closeInitTimeout    websocket.StatusCode = 4408
	closeDuplicateID    websocket.StatusCode = 4409
	closeSecondInit     websocket.StatusCode = 4429
)

// protocol names the message types in which the two subprotocols differ.
type protocol struct {
	name              string
	start, stop, next string
}

var (
	// transportWS is spoken by the npm package graphql-ws.
	transportWS = protocol{name: "graphql-transport-ws", start: "subscribe", stop: "complete", next: "next"}
	// legacyWS is spoken by the npm package subscriptions-transport-ws.
	legacyWS = protocol{name: "graphql-ws", start: "start", stop: "stop", next: "data"}
)

// message is what either side sends, under either protocol.
type message struct {
	ID      string          `json:"id,omitempty"`
	Type    string          `json:"type"`
	Payload json.RawMessage `json:"payload,omitempty"`
}

// encode returns the message as one line of JSON. Its payload is not parsed again.
func (m message) encode() [][]byte {
	if m.Payload != nil {
		return [][]byte{append(transport.AppendLine(m.payloadPrefix(), m.Payload), '}')}
	}
	text, _ := json.Marshal(m) // Two strings always encode.
	return [][]byte{text}
}

// payloadPrefix returns the message's JSON up to its payload, after which only "}" is missing.
func (m message) payloadPrefix() []byte {
	text, _ := json.Marshal(message{ID: m.ID, Type: m.Type})
	return append(text[:len(text)-1], `,"payload":`...)
}
