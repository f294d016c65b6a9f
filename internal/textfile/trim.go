package textfile

import "strings"

// Trim removes a UTF-8 byte-order mark and surrounding white space. Unlike [Decode], it accepts any bytes.
func Trim(text string) string { return strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")) }
