package yamltext

import (
	"encoding/json"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/fleetgraph/fleetgraph/internal/testseed"
)

func TestMain(m *testing.M) {
	testseed.Rapid()
	m.Run()
}

// kubectlText is what kubectl's library prints. The characters that its parser would
// refuse or take for a line break are escaped in the JSON that it is given.
func kubectlText(object map[string]any) (string, error) {
	encoded, err := json.Marshal(object)
	if err != nil {
		return "", err
	}
	var escaped strings.Builder
	for _, r := range string(encoded) {
		if 0x7f <= r && r < 0xa0 || r == 0xfeff || r == 0xfffe || r == 0xffff {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	text, err := yaml.JSONToYAML([]byte(escaped.String()))
	return string(text), err
}

// hasOneText reports whether the library can print a value, and always does so alike:
// no key is too long for its parser, and no keys form a cycle in its order.
func hasOneText(value any) bool {
	switch value := value.(type) {
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !hasOneText(item) })
	case map[string]any:
		keys := sortedKeys(value)
		for i, key := range keys {
			inCycle := slices.ContainsFunc(keys[i+1:], func(later string) bool { return compareKeys(key, later) >= 0 })
			if inCycle || len(key) > 160 || !hasOneText(value[key]) {
				return false
			}
		}
	}
	return true
}

func requireKubectlText(t require.TestingT, object map[string]any) {
	got := Marshal(object)
	require.Equal(t, got, Marshal(object))
	if hasOneText(object) {
		want, err := kubectlText(object)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

var pieces = []string{
	" ", " ", " ", "  ", "\n", "\n", "\t", "\r", "a", "Z", "word", "é", "世", "😀", "٣", strings.Repeat("long", 10), strings.Repeat("so long ", 9),
	":", "#", "-", "?", "'", `"`, `\`, ",", "[", "}", "&", "*", "!", "|", ">", "%", "@", "`", "---", "...", "<<", "=", "~",
	"0", "1", "9", "10", "00", ".", "_", "+", "e", "0x", "0b", "0o", "1e999", ":30", "2026-01-02", "T03:04:05Z", " 3:4:5.5", "y", "No", "null", ".inf",
	"\x00", "\x1b", "\x7f", "\u0085", "\u0093", "\u00a0", "\u2028", "\u2029", "\ufeff", "\ufffd", "\uffff", "\xff",
}

var texts = rapid.Custom(func(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8).Draw(t, "pieces"), "")
})

func values(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{
		texts.AsAny(), texts.AsAny(), rapid.Int64().AsAny(), rapid.Float64().AsAny(),
		rapid.SampledFrom([]any{nil, true, false, 1e6, 1e19, 1e20, -1e19, 1234567.5, math.Copysign(0, -1)}),
	}
	if depth > 0 {
		choices = append(choices, rapid.SliceOfN(values(depth-1), 0, 3).AsAny(), objects(depth-1).AsAny())
	}
	return rapid.OneOf(choices...)
}

func objects(depth int) *rapid.Generator[map[string]any] {
	return rapid.MapOfN(texts, values(depth), 0, 5)
}

func TestTheTextIsKubectls(t *testing.T) {
	batches := rapid.SliceOfN(objects(3), 20, 20)
	rapid.Check(t, func(t *rapid.T) {
		for _, object := range batches.Draw(t, "objects") {
			requireKubectlText(t, object)
		}
	})
}

func TestEveryPairOfPiecesIsKubectls(t *testing.T) {
	for _, a := range pieces {
		for _, b := range pieces {
			requireKubectlText(t, map[string]any{a: a + b, b: []any{map[string]any{a + b: []any{b}}}})
		}
	}
}

func FuzzMarshal(f *testing.F) {
	f.Add(`{"a": [1.5, null, {"b": []}, [[true]]], "a10": {}, "a9": "x\n y\n\n"}`, "a\u0093b")
	f.Add(`{}`, strings.Repeat("it's  long ", 20))
	f.Fuzz(func(t *testing.T, document, text string) {
		var object map[string]any
		if utiljson.Unmarshal([]byte(document), &object) == nil && object != nil && len(document) < 4000 {
			requireKubectlText(t, object)
		}
		requireKubectlText(t, map[string]any{text: []any{text}, "key": text})
	})
}

func requireReadsBack(t *testing.T, object map[string]any, text string) {
	t.Helper()
	want, err := json.Marshal(object)
	require.NoError(t, err)
	got, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	require.JSONEq(t, string(want), string(got))
}

func TestWhatKubectlCannotPrintReadsBack(t *testing.T) {
	object := map[string]any{"c1": "a\u0093b", "del": "a\x7fb", "nel": "a\u0085b", strings.Repeat("k", 2000): "v", "1a": "", "10": "", "2": ""}
	text := Marshal(object)
	assert.Contains(t, text, `c1: "a\x93b"`)
	requireReadsBack(t, object, text)
}

func TestAbsurdNestingIsWrittenInFlowStyle(t *testing.T) {
	object := map[string]any{"items": slices.Repeat([]any{int64(1)}, 10_000), "odd": strings.Join(pieces, ""), strings.Repeat("k", 2000): nil}
	for range 1000 {
		object = map[string]any{"in": object}
	}
	text := Marshal(object)
	assert.Less(t, len(text), 50_000)
	requireReadsBack(t, object, text)
}

func largeObject() map[string]any {
	return map[string]any{"spec": map[string]any{"items": slices.Repeat([]any{int64(0)}, 500_000)}}
}

func TestMemoryFollowsTheOutput(t *testing.T) {
	object := largeObject()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	text := Marshal(object)
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4*len(text)), "a buffer that doubles allocates less than four times its content")
}

func BenchmarkLargeArray(b *testing.B) {
	object := largeObject()
	b.Run("yamltext", func(b *testing.B) {
		for b.Loop() {
			Marshal(object)
		}
	})
	b.Run("library", func(b *testing.B) {
		for b.Loop() {
			_, err := yaml.Marshal(object)
			require.NoError(b, err)
		}
	})
}
