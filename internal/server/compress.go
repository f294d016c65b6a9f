package server

import (
	"net/http"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/klauspost/compress/gzhttp"
	"github.com/klauspost/compress/gzip"
)

// minCompressed is the smallest body that is compressed. A smaller one is three
// packets at most, which arrive in the same round trip either way.
const minCompressed = 4 << 10

// compressorBytes is about what either compressor holds until the client has taken the whole answer.
const compressorBytes = 1 << 20

// reserveCompressor has an answer sent plain if there is no memory to compress it just now.
func reserveCompressor(w http.ResponseWriter, r *http.Request, t *turn, resp *graphql.Response) {
	if r.Header.Get("Accept-Encoding") == "" || int64(len(resp.Data))+envelopeSize(resp) < minCompressed {
		return
	}
	if !t.lease.TryGrow(compressorBytes) {
		w.Header().Set(gzhttp.HeaderNoCompression, "1")
		return
	}
	t.bytes += compressorBytes
	t.lease.Settle(t.bytes)
}

// compressed sends large answers as zstd or gzip, at their fastest levels.
// Streams stay plain: each would hold a compressor for as long as it is open.
func compressed(next http.Handler) http.Handler {
	wrap, err := gzhttp.NewWrapper(gzhttp.MinSize(minCompressed), gzhttp.CompressionLevel(gzip.BestSpeed),
		gzhttp.ContentTypeFilter(func(contentType string) bool {
			return !strings.HasPrefix(contentType, mediaEvents) && gzhttp.DefaultContentTypeFilter(contentType)
		}))
	if err != nil {
		panic(err) // The options are constants.
	}
	wrapped := wrap(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
			next.ServeHTTP(w, r)
		} else {
			wrapped(w, r)
		}
	})
}
