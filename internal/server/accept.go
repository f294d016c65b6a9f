package server

import (
	"mime"
	"net/http"
	"strconv"
	"strings"
)

const (
	mediaJSON     = "application/json"
	mediaResponse = "application/graphql-response+json"
	mediaEvents   = "text/event-stream"
)

// accepted is what a request's Accept header names.
type accepted struct {
	// json is the JSON type that the client likes best, or empty.
	json   string
	events bool
}

func parseAccept(r *http.Request) accepted {
	var (
		a    accepted
		best float64
	)
	for part := range strings.SplitSeq(strings.Join(r.Header.Values("Accept"), ","), ",") {
		mediaType, params, _ := mime.ParseMediaType(part)
		quality := 1.0
		if q, err := strconv.ParseFloat(params["q"], 64); err == nil {
			quality = q
		}
		switch {
		case mediaType == mediaEvents:
			a.events = quality > 0
		case (mediaType == mediaJSON || mediaType == mediaResponse) && quality > best:
			a.json, best = mediaType, quality
		}
	}
	return a
}
