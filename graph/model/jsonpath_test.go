package model

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/fleetgraph/fleetgraph/internal/view"
)

// Whatever the path, the outcome is a JSON value or an error that blames the input.
func FuzzJSONPath(f *testing.F) {
	for _, seed := range []string{
		"{.a.b}", "list[*].n", "list[?(@.n>1)].s", "..n", "list[0,1]", "list[::2]", "a.*", "list[-1:]", `{"text"}`, "nil[0]", "list[?(@.x)]", "{", "[",
	} {
		f.Add(seed)
	}
	document := map[string]any{
		"a": map[string]any{"b": true}, "nil": nil,
		"list": []any{map[string]any{"n": int64(1), "s": "x"}, map[string]any{"n": 2.5, "x": nil}, nil},
	}
	f.Fuzz(func(t *testing.T, text string) {
		var value any
		path, err := parsePath(text)
		if err == nil {
			value, err = path.find(document)
		}
		var coded interface{ Code() string }
		if err != nil && (!errors.As(err, &coded) || coded.Code() != view.CodeBadUserInput) {
			t.Fatalf("error %v is not BAD_USER_INPUT", err)
		}
		if _, err := json.Marshal(value); err != nil {
			t.Fatal(err)
		}
	})
}
