package yamltext

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// style is one of YAML's ways to write a string.
type style uint8

const (
	plain style = iota
	singleQuoted
	doubleQuoted
	literal
)

// styleOf returns the style that kubectl gives a string.
func styleOf(s string) style {
	var hasBreak, spaceAfterBreak bool
	var previous rune
	for _, r := range s {
		if !isPrintable(r) || isLineBreak(r) && previous == ' ' {
			return doubleQuoted
		}
		hasBreak = hasBreak || isLineBreak(r)
		spaceAfterBreak = spaceAfterBreak || r == ' ' && isLineBreak(previous)
		previous = r
	}
	switch hasNewline := strings.Contains(s, "\n"); {
	case hasNewline && previous != ' ':
		return literal
	case hasNewline, spaceAfterBreak, readsAsOtherType(s):
		return doubleQuoted
	case hasBreak, readsAsSyntax(s):
		return singleQuoted
	default:
		return plain
	}
}

// isPrintable reports whether kubectl leaves a character unescaped. It escapes tabs, and all beyond U+FFFF.
func isPrintable(r rune) bool {
	return r == '\n' || ' ' <= r && r <= '~' || 0xa0 <= r && r <= 0xfffd && r != 0xfeff
}

func isLineBreak(r rune) bool {
	return r == '\n' || r == '\r' || r == 0x85 || r == 0x2028 || r == 0x2029
}

// readsAsSyntax reports whether a reader would lose or interpret part of s, which is not empty, without quotes.
func readsAsSyntax(s string) bool {
	first, last := s[0], s[len(s)-1]
	return strings.IndexByte(" #,[]{}&*!|>'\"%@`", first) >= 0 || last == ' ' || last == ':' ||
		(first == '-' || first == '?') && (len(s) == 1 || s[1] == ' ') ||
		strings.HasPrefix(s, "---") || strings.HasPrefix(s, "...") || strings.Contains(s, ": ") || strings.Contains(s, " #")
}

// keywords are YAML 1.1's nulls, booleans and special floats.
var keywords = func() map[string]bool {
	words := map[string]bool{"": true}
	for word := range strings.FieldsSeq(`~ null Null NULL y Y yes Yes YES n N no No NO true True TRUE false False FALSE
		on On ON off Off OFF .nan .NaN .NAN .inf .Inf .INF +.inf +.Inf +.INF -.inf -.Inf -.INF`) {
		words[word] = true
	}
	return words
}()

var (
	decimalFloat = regexp.MustCompile(`^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$`)
	base60       = regexp.MustCompile(`^[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?$`)
	timeLayouts  = []string{"2006-1-2T15:4:5Z07:00", "2006-1-2t15:4:5Z07:00", "2006-1-2 15:4:5", "2006-1-2"}
)

// readsAsOtherType reports whether s without quotes would be a null, a boolean, a number or a time.
func readsAsOtherType(s string) bool {
	switch {
	case keywords[s]:
		return true
	case s[0] == '.':
		return isFloat(s)
	case strings.IndexByte("+-0123456789", s[0]) < 0:
		return false
	}
	number := strings.ReplaceAll(s, "_", "")
	binary, isBinary := strings.CutPrefix(number, "0b")
	return isTime(s) || isInteger(number, 0) || isBinary && isInteger(binary, 2) ||
		decimalFloat.MatchString(number) && isFloat(number) || base60.MatchString(s)
}

func isInteger(s string, base int) bool {
	_, signedErr := strconv.ParseInt(s, base, 64)
	_, unsignedErr := strconv.ParseUint(s, base, 64)
	return signedErr == nil || unsignedErr == nil
}

func isFloat(s string) bool {
	_, err := strconv.ParseFloat(s, 64)
	return err == nil
}

func isTime(s string) bool {
	return strings.IndexByte(s, '-') == len("2006") && slices.ContainsFunc(timeLayouts, func(layout string) bool {
		_, err := time.Parse(layout, s)
		return err == nil
	})
}
