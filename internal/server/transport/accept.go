package transport

import (
	"mime"
	"net/http"
	"strconv"
	"strings"
)

// The media types of requests and responses.
const (
	MediaJSON     = "application/json"
	MediaResponse = "application/graphql-response+json"
	MediaEvents   = "text/event-stream"
)

// Accept is what a request's Accept header names.
type Accept struct {
	// JSON is the JSON media type that the client prefers, or empty.
	JSON string
	// Events is whether the client takes server-sent events.
	Events bool
}

// ParseAccept reads a request's Accept header.
func ParseAccept(r *http.Request) Accept {
	var (
		a    Accept
		best float64
	)
	for part := range strings.SplitSeq(strings.Join(r.Header.Values("Accept"), ","), ",") {
		mediaType, params, _ := mime.ParseMediaType(part)
		quality := 1.0
		if q, err := strconv.ParseFloat(params["q"], 64); err == nil {
			quality = q
		}
		switch {
		case mediaType == MediaEvents:
			a.Events = quality > 0
		case (mediaType == MediaJSON || mediaType == MediaResponse) && quality > best:
			a.JSON, best = mediaType, quality
		}
	}
	return a
}
