package yamltext

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// text writes a string. Further lines begin at indent; a simple key has none.
func (w *writer) text(s string, indent int, simpleKey bool) {
	s = validUTF8(s)
	switch styleOf(s) {
	case plain:
		w.token("")
		w.unescaped(s, indent, !simpleKey)
	case singleQuoted:
		w.token("'")
		w.unescaped(strings.ReplaceAll(s, "'", "''"), indent, !simpleKey)
		// After a final line break the quote is not indented.
		w.write("'")
	case doubleQuoted:
		w.token("")
		w.doubleQuoted(s, indent, !simpleKey)
	case literal:
		w.token(literalHeader(s))
		w.lineBreak("\n")
		w.unescaped(s, indent, false)
	}
}

// validUTF8 replaces each invalid byte, as encoding/json does.
func validUTF8(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return string([]rune(s))
}

// unescaped writes s as it is but for indentation, and with fold breaks long lines at single spaces.
func (w *writer) unescaped(s string, indent int, fold bool) {
	for i, r := range s {
		char := s[i : i+utf8.RuneLen(r)]
		switch {
		case isLineBreak(r):
			w.lineBreak(char)
		case fold && w.mayFoldAt(s, i) && s[i+1] != ' ':
			w.startLine(indent)
		case !w.inContent:
			w.startLine(indent)
			w.write(char)
		default:
			w.write(char)
		}
	}
}

// mayFoldAt reports whether the line is long, and s[i] begins a run of spaces inside s.
func (w *writer) mayFoldAt(s string, i int) bool {
	return s[i] == ' ' && w.column > lineWidth && i > 0 && i < len(s)-1 && s[i-1] != ' '
}

// literalHeader says how far a literal block is indented, if its first line does not, and how it ends.
func literalHeader(s string) string {
	header := "|"
	if first, _ := utf8.DecodeRuneInString(s); first == ' ' || isLineBreak(first) {
		header = "|2"
	}
	last, size := utf8.DecodeLastRuneInString(s)
	beforeLast, _ := utf8.DecodeLastRuneInString(s[:len(s)-size])
	switch {
	case !isLineBreak(last):
		return header + "-"
	case len(s) == size || isLineBreak(beforeLast):
		return header + "+"
	default:
		return header
	}
}

func (w *writer) doubleQuoted(s string, indent int, fold bool) {
	// kubectl escapes every character of a string that starts with a byte order mark.
	escapeAll := strings.HasPrefix(s, "\uFEFF")
	w.write(`"`)
	for i, r := range s {
		switch {
		case escapeAll || !isPrintable(r) || isLineBreak(r) || r == '"' || r == '\\':
			w.write(escape(r))
		case fold && w.mayFoldAt(s, i):
			w.startLine(indent)
			if s[i+1] == ' ' {
				// A reader would take the next space for indentation.
				w.write(`\`)
			}
		default:
			w.write(s[i : i+utf8.RuneLen(r)])
		}
	}
	w.write(`"`)
}

var shortEscapes = map[rune]string{
	0: `\0`, '\a': `\a`, '\b': `\b`, '\t': `\t`, '\n': `\n`, '\v': `\v`, '\f': `\f`, '\r': `\r`, 0x1b: `\e`,
	'"': `\"`, '\\': `\\`, 0x85: `\N`, 0xa0: `\_`, 0x2028: `\L`, 0x2029: `\P`,
}

func escape(r rune) string {
	switch short := shortEscapes[r]; {
	case short != "":
		return short
	case r <= 0xff:
		return fmt.Sprintf(`\x%02X`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04X`, r)
	default:
		return fmt.Sprintf(`\U%08X`, r)
	}
}
