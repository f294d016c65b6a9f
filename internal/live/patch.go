package live

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/99designs/gqlgen/graphql"
	"github.com/wI2L/jsondiff"
)

// maxAlignedSize is the largest answer, in bytes, whose lists are aligned
// before they are compared. That makes a row that enters a sorted page one
// operation, but takes time by the square of the list's length.
const maxAlignedSize = 64 << 10

// patchBetween returns the response whose extensions.patch turns one
// response's data into another's. It carries the errors of the second.
func patchBetween(from, to *graphql.Response) *graphql.Response {
	before, after := dataOf(from), dataOf(to)
	options := []jsondiff.Option{jsondiff.UnmarshalFunc(decodeExactly)}
	if max(len(before), len(after)) <= maxAlignedSize {
		options = append(options, jsondiff.LCS())
	}
	operations, err := jsondiff.CompareJSON(before, after, options...)
	if err != nil {
		return Failure(fmt.Errorf("compare answers: %w", err))
	}
	patch, err := json.Marshal(append(jsondiff.Patch{}, operations...))
	if err != nil {
		return Failure(fmt.Errorf("encode a patch: %w", err))
	}
	if len(patch) > len(after) {
		patch = fmt.Appendf(nil, `[{"op":"replace","path":"","value":%s}]`, after)
	}
	return &graphql.Response{Errors: to.Errors, Extensions: map[string]any{"patch": json.RawMessage(patch)}}
}

func dataOf(r *graphql.Response) []byte {
	if len(r.Data) == 0 {
		return []byte("null")
	}
	return r.Data
}

// decodeExactly keeps numbers as they were written, since a float64 cannot hold every int64.
func decodeExactly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}
