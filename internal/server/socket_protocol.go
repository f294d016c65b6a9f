package server

import (
	"encoding/json"

	"github.com/coder/websocket"
)

// Close codes of graphql-transport-ws. The older protocol defines none, and gets the same.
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

// encodeMessage returns a message. If it has a payload, encodePayload puts that between a prefix and a suffix.
func encodeMessage(id, messageType string, encodePayload func(prefix []byte, suffix string) pieces) pieces {
	text, _ := json.Marshal(message{ID: id, Type: messageType}) // Two strings always encode.
	if encodePayload == nil {
		return pieces{text}
	}
	return encodePayload(append(text[:len(text)-1], `,"payload":`...), "}")
}

// rawPayload is for a payload that is JSON text already.
func rawPayload(text []byte) func(prefix []byte, suffix string) pieces {
	return func(prefix []byte, suffix string) pieces { return pieces{append(appendLine(prefix, text), suffix...)} }
}
