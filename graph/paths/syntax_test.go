package paths

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

func spell(steps []step) string {
	var text strings.Builder
	for _, s := range steps {
		text.WriteString(s.String())
	}
	return strings.TrimPrefix(text.String(), ".")
}

var spellings = map[string]string{
	"":                               "",
	"labels['app']":                  "labels.app",
	`labels['a.b/c']['it\'s']['\d']`: `labels['a.b/c']['it\'s']['\\d']`,
	"[007].image":                    "[7].image",
	"f( z :'x', a: USED ,n:-2 ).g":   "f(a: USED, n: -2, z: 'x').g",
	"f(a: 1.5, b: true)":             "f(a: 1.5e+00, b: true)",
}

func TestParse(t *testing.T) {
	for path, want := range spellings {
		steps, err := parse(path)
		require.NoError(t, err)
		assert.Equal(t, want, spell(steps))
	}
	for path, cause := range map[string]string{
		".a": "a name at byte 1", "a..b": "a name at byte 3", "a b": `"." or "["`, "a[-1]": "an index", `a["b"]`: "single quotes",
		"a['b": "a closing quote", "a[1": `"]"`, "a(b)": `":"`, "a(b: 1": `"," or ")"`, "a(b: 1, b: 2)": "only once", "a(b: 1e999)": "a number",
	} {
		_, err := parse(path)
		assert.ErrorContains(t, err, cause, path)
	}
}

// A path either fails with a code, or has a canonical spelling that means the same.
func FuzzParse(f *testing.F) {
	for path := range spellings {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		steps, err := parse(path)
		if err != nil {
			require.Contains(t, []string{code.BadUserInput, code.LimitExceeded}, code.Of(err))
			return
		}
		if canonical := spell(steps); len(canonical) <= maxLength {
			again, err := parse(canonical)
			require.NoError(t, err)
			require.Equal(t, steps, again)
		}
	})
}

// Looking for a pattern's literal must never lose a match.
func FuzzPattern(f *testing.F) {
	for _, seed := range [][2]string{{"a(bc)+d?", "abcbc"}, {"(?i)web", "WEB"}, {"ab|c", "c"}, {"(ab)*c", "c"}, {`\x{FFFD}`, "\xff"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, expression, text string) {
		if p, err := compilePattern(expression); err == nil && p.MatchString(text) {
			require.Contains(t, text, p.literal)
		}
	})
}
