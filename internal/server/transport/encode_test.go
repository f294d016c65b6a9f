package transport

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/assert"
	"github.com/vektah/gqlparser/v2/gqlerror"
)

func TestEncodingLeavesASharedResponseAlone(t *testing.T) {
	const data = "{\"a\":\n1}"
	backing := []byte(data + "spare")
	resp := &graphql.Response{Data: backing[:len(data)], Errors: gqlerror.List{{Message: "m", Extensions: map[string]any{}}}}
	assert.Equal(t, `{"data":{"a":1},"errors":[{"message":"m","extensions":{"code":"INTERNAL"}}]}`, string(new(Base).Encode(nil, resp, "")[0]))
	if string(backing) != data+"spare" || len(resp.Errors[0].Extensions) > 0 {
		t.Errorf("the response was changed: %q, %v", backing, resp.Errors[0].Extensions)
	}
}

func TestLargeDataIsNotCopied(t *testing.T) {
	resp := &graphql.Response{Data: fmt.Appendf(nil, `{"a":%q}`, strings.Repeat("x", 1<<20)), Extensions: map[string]any{"n": 1}}
	text := new(Base).Encode([]byte("["), resp, "]")
	assert.Same(t, &resp.Data[0], &text[1][0])
	assert.Equal(t, `[{"data":`+string(resp.Data)+`,"extensions":{"n":1}}]`, string(bytes.Join(text, nil)))
}
