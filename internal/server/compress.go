package server

import (
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzhttp"
	"github.com/klauspost/compress/gzip"
)

// minCompressed is the smallest body that is compressed. A smaller one is three
// packets at most, which arrive in the same round trip either way.
const minCompressed = 4 << 10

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
