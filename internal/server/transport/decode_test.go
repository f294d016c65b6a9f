package transport

import (
	"net/http"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRequestCannotEditItsHeaders(t *testing.T) {
	params := &graphql.RawParams{Headers: http.Header{}}
	require.NoError(t, DecodeRequest([]byte(`{"query": "{a}", "headers": {"Traceparent": ["x"]}}`), params))
	assert.Equal(t, &graphql.RawParams{Query: "{a}", Headers: http.Header{}}, params)
}
