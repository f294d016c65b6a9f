// Package textfile reads text as editors and shells save it: UTF-8, or UTF-16 with a byte-order mark.
package textfile

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns content as UTF-8 without a byte-order mark.
func Decode(content []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), content)
	return text, err
}

// StripMarks removes the byte-order mark from the start of each line, where concatenated files leave theirs.
func StripMarks(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\n\uFEFF", "\n")
}

// Read returns the decoded content of a file. Its errors name the file and quote none of it.
func Read(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := Decode(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// TrimBOM returns content without a leading UTF-8 byte-order mark. Unlike [Decode], it neither copies nor validates.
func TrimBOM(content []byte) []byte { return bytes.TrimPrefix(content, []byte("\ufeff")) }
