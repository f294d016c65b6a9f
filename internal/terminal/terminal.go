// Package terminal escapes control characters in untrusted text before it is printed. Names,
// labels, messages and log lines come from clusters, and may hold anything.
package terminal

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

// isControl reports whether a terminal may act on r: C0, DEL and C1, the marks
// that reorder text, and Unicode's line and paragraph separators.
func isControl(r rune) bool {
	return unicode.IsControl(r) || r >= 0x600 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// escape writes control characters as JSON escapes. Invalid UTF-8, which an 8-bit terminal may take for C1, becomes U+FFFD.
func escape(text string, keepLines bool) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if isControl(r) && (r != '\n' || !keepLines) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Line returns text as a single line without control characters.
func Line(text string) string { return escape(text, false) }

// Lines is [Line], except that line feeds stay. JSON that is indented with spaces
// keeps its value, because other control characters can only occur in its strings.
func Lines(text string) string { return escape(text, true) }

// Writer returns a writer that passes each write through [Lines], so a write must not end within a rune.
func Writer(w io.Writer) io.Writer { return writer{w} }

type writer struct{ to io.Writer }

func (w writer) Write(text []byte) (int, error) {
	if _, err := io.WriteString(w.to, Lines(string(text))); err != nil {
		return 0, err
	}
	return len(text), nil
}
