package terminal_test

import (
	"encoding/json"
	"regexp"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/internal/terminal"
)

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[2Jred\a":          `\u001b[2Jred\u0007`,
		"a\r\nb\tc\x7f":         `a\u000d\u000ab\u0009c\u007f`,
		"\u009b31m\u0085":       `\u009b31m\u0085`,
		"\u202etxt\u2066\u061c": `\u202etxt\u2066\u061c`,
		"\x9b31m":               "\ufffd31m",
		"żółć 東京 👩\u200d💻 <b>":  "żółć 東京 👩\u200d💻 <b>",
	} {
		assert.Equal(t, want, terminal.Line(text))
	}
}

func FuzzJSONKeepsItsValue(f *testing.F) {
	f.Add("\\\x7f\u009b\u202e\u2028\x1b]0;title\a\n")
	f.Add("\xff\\u")
	steering := regexp.MustCompile(`[\x00-\x09\x0b-\x1f\x7f-\x{9f}\x{200e}\x{200f}\x{2028}-\x{202e}\x{2066}-\x{2069}]`)
	f.Fuzz(func(t *testing.T, text string) {
		encoded, err := json.MarshalIndent(map[string]string{text: text}, "", "  ")
		require.NoError(t, err)
		shown := terminal.Lines(string(encoded))
		assert.JSONEq(t, string(encoded), shown)
		assert.NotRegexp(t, steering, shown+terminal.Line(text))
		assert.True(t, utf8.ValidString(terminal.Line(text)))
	})
}
