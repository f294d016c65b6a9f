package live

import (
	"encoding/json"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAPatchHasOnlyWhatChanged(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a":1}`, `{"a":1}`, `[]`},
		{`{"a":1}`, `null`, `[{"op":"replace","path":"","value":null}]`},
		{`{"n":9007199254740992}`, `{"n":9007199254740993}`, `[{"op":"replace","path":"/n","value":9007199254740993}]`},
		{`{"a/~b":1}`, `{"":2}`, `[{"op":"add","path":"/","value":2},{"op":"remove","path":"/a~1~0b"}]`},
		{`[2,3,4]`, `[1,2,3]`, `[{"op":"add","path":"/0","value":1},{"op":"remove","path":"/3"}]`},
		{`[0,0,0,1]`, `[0,5,0,1]`, `[{"op":"replace","path":"/1","value":5}]`},
		{`[{"a":1,"b":2},7]`, `[{"a":1,"b":3},7]`, `[{"op":"replace","path":"/0/b","value":3}]`},
	} {
		assert.Equal(t, c[2], string(diff([]byte(c[0]), []byte(c[1]))), "%s to %s", c[0], c[1])
	}
}

func randomJSON(depth int) *rapid.Generator[any] {
	scalar := rapid.SampledFrom([]any{nil, true, 0, 1, 2, 3, -4.5, "", "]", `\"}`, "é<"})
	if depth == 0 {
		return scalar
	}
	inner, key := randomJSON(depth-1), rapid.SampledFrom([]string{"a", "b", "0", "-", "a/b", "~1", `"`, "<"})
	return rapid.OneOf(scalar, rapid.SliceOfN(inner, 0, 12).AsAny(), rapid.MapOfN(key, inner, 0, 4).AsAny())
}

func TestAPatchTurnsOneDocumentIntoTheOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		list := rapid.SliceOfN(randomJSON(rapid.IntRange(0, 3).Draw(t, "depth")), 0, 20)
		var documents [2][]byte
		for i := range documents {
			var err error
			documents[i], err = json.Marshal(map[string]any{"list": list.Draw(t, "list")})
			require.NoError(t, err)
		}
		patch, err := jsonpatch.DecodePatch(diff(documents[0], documents[1]))
		require.NoError(t, err)
		patched, err := patch.Apply(documents[0])
		require.NoError(t, err)
		assert.JSONEq(t, string(documents[1]), string(patched))
	})
}
