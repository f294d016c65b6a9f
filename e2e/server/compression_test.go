package server_test

import (
	"bufio"
	"compress/gzip"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestLargeAnswersAreCompressed(t *testing.T) {
	t.Parallel()
	g := h.Serve(t, fixture.Bare(t))
	const large = `{ __schema { types { name description } } }`
	at := func(query string) string { return g.URL + "/graphql?query=" + url.QueryEscape(query) }
	response, plain := fetchPage(t, at(large))
	require.Empty(t, response.Header.Get("Content-Encoding"))
	for encoding, open := range map[string]func(io.Reader) (io.Reader, error){
		"gzip": func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
		"zstd": func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) },
	} {
		response, body := fetchPage(t, at(large), "Accept-Encoding", encoding)
		require.Equal(t, encoding, response.Header.Get("Content-Encoding"))
		assert.Contains(t, response.Header.Values("Vary"), "Accept-Encoding")
		assert.Less(t, len(body), len(plain)/2)
		reader, err := open(strings.NewReader(body))
		require.NoError(t, err)
		decoded, err := io.ReadAll(reader)
		require.NoError(t, err)
		assert.Equal(t, plain, string(decoded))

		response, body = fetchPage(t, at(`{ __typename }`), "Accept-Encoding", encoding)
		assert.Empty(t, response.Header.Get("Content-Encoding"))
		assert.EqualValues(t, len(body), response.ContentLength)
	}

	// An event of any size arrives plain, while its stream is still open.
	for _, query := range []string{large, `{ __typename }`} {
		request, err := http.NewRequest(http.MethodGet, at("query @live "+query), nil)
		require.NoError(t, err)
		request.Header = http.Header{"Accept": {"text/event-stream"}, "Accept-Encoding": {"gzip, zstd"}}
		stream, err := (&http.Client{Timeout: h.Patience}).Do(request)
		require.NoError(t, err)
		assert.Empty(t, stream.Header.Get("Content-Encoding"))
		for lines, line := bufio.NewReader(stream.Body), ""; !strings.HasPrefix(line, `data: {"data":`); {
			line, err = lines.ReadString('\n')
			require.NoError(t, err)
		}
		require.NoError(t, stream.Body.Close())
	}
	g.Header.Set("Accept-Encoding", "gzip, zstd")
	payload, err := g.Stream(t, h.Socket, "query @live "+large, nil).Read()
	require.NoError(t, err)
	assert.Contains(t, plain, payload.Get("data").Raw)
}
