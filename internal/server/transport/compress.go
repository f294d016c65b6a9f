package transport

import (
	"net/http"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/klauspost/compress/gzhttp"
	"github.com/klauspost/compress/gzip"

	"github.com/fleetgraph/fleetgraph/internal/admission"
)

// minCompressed is the smallest body that is compressed. A smaller one is three
// packets at most, which arrive in the same round trip either way.
const minCompressed = 4 << 10

// compressorBytes is about what either compressor holds until the client has read the whole response.
const compressorBytes = 1 << 20

// ReserveCompressor charges a compressor to an admitted request. If there is no memory for one just now, resp is sent uncompressed.
func ReserveCompressor(w http.ResponseWriter, r *http.Request, resp *graphql.Response) {
	compressible := r.Header.Get("Accept-Encoding") != "" && int64(len(resp.Data))+admission.EnvelopeMemory(resp) >= minCompressed
	if compressible && !admission.FromContext(r.Context()).TryReserve(compressorBytes) {
		w.Header().Set(gzhttp.HeaderNoCompression, "1")
	}
}

// Compress sends large responses as zstd or gzip, at their fastest levels.
// Streams are not compressed, since each would hold a compressor for as long as it is open.
func Compress(next http.Handler) http.Handler {
	wrap, err := gzhttp.NewWrapper(gzhttp.MinSize(minCompressed), gzhttp.CompressionLevel(gzip.BestSpeed),
		gzhttp.ContentTypeFilter(func(contentType string) bool {
			return !strings.HasPrefix(contentType, MediaEvents) && gzhttp.DefaultContentTypeFilter(contentType)
		}))
	if err != nil {
		panic(err) // The options are constants.
	}
	wrapped := wrap(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if IsWebsocket(r) {
			next.ServeHTTP(w, r)
		} else {
			wrapped(w, r)
		}
	})
}
