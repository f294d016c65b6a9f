package jsonpath

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/testseed"
)

var pathDocument = map[string]any{
	"a": map[string]any{"b": true}, "nil": nil,
	"list": []any{map[string]any{"n": int64(1), "s": "x"}, map[string]any{"n": 2.5, "x": nil}, nil},
}

// Whatever the path, the outcome is a JSON value or an error that blames the input.
func checkPath(t *testing.T, text string) {
	defer func() {
		if cause := recover(); cause != nil {
			t.Errorf("%q: panic: %v", text, cause)
		}
	}()
	var value any
	path, err := Parse(text)
	if err == nil {
		value, err = path.Find(pathDocument)
	}
	if err != nil && code.Of(err) != code.BadUserInput && code.Of(err) != code.LimitExceeded {
		t.Errorf("%q: error %v is neither BAD_USER_INPUT nor LIMIT_EXCEEDED", text, err)
	}
	if _, err := json.Marshal(value); err != nil {
		t.Errorf("%q: %v", text, err)
	}
}

func FuzzJSONPath(f *testing.F) {
	for _, seed := range []string{"{.a.b}", "list[*].n", "list[?(@.n>1)].s", "..n", "list[0,1]", "list[::2]", "a.*", "nil[0]", "["} {
		f.Add(seed)
	}
	f.Fuzz(checkPath)
}

func TestPathsOfRandomTokens(t *testing.T) {
	tokens := []string{
		".list", ".list", ".a", ".nil", ".n", ".x", ".", "..", ".*", "[*]", "[0]", "[2]", "[-1]", "[1:0]", "[::0]", "[1::9223372036854775807]",
		"[0,1]", "['a']", "[?(@.x)]", "[?(@.n>1)]", "[?(@.x==1)]", "[?(@==@)]", "[?(", ")]", "[", "]", "{", "}", "@", "$", "==", "'", `"`, `\`, " ", ",", ":", "1", "true", "é",
	}
	random := rand.New(rand.NewPCG(testseed.Vary[uint64](1), 2))
	for i := 0; i < 50_000 && !t.Failed(); i++ {
		text := ""
		for range 1 + random.IntN(6) {
			text += tokens[random.IntN(len(tokens))]
		}
		checkPath(t, text)
	}
}

func TestPathLimits(t *testing.T) {
	for _, text := range []string{strings.Repeat(".a", 501), "..a..b..c", strings.Repeat("[0,1]", 7)} {
		_, err := Parse(text)
		if code.Of(err) != code.LimitExceeded {
			t.Errorf("%.40q: got %v, want LIMIT_EXCEEDED", text, err)
		}
	}
}
