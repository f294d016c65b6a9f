// Package textfile handles the byte-order marks that editors and shells put in text.
package textfile

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const bom = "\ufeff"

// Decode returns UTF-8, or UTF-16 with a byte-order mark, as UTF-8 without one. Its error has the name and none of the content.
func Decode(name string, content []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; save it as UTF-8", name, err)
	}
	return text, nil
}

// TrimBOM removes a leading UTF-8 byte-order mark. Unlike [Decode], it accepts any bytes and does not copy them.
func TrimBOM(content []byte) []byte { return bytes.TrimPrefix(content, []byte(bom)) }

// Trim is [TrimBOM] for a pasted value, and also removes the surrounding white space.
func Trim(text string) string { return strings.TrimSpace(strings.TrimPrefix(text, bom)) }

// StripMarks is [TrimBOM] for every line, since concatenated files keep their marks.
func StripMarks(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, bom), "\n"+bom, "\n")
}
