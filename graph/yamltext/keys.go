package yamltext

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// sortedKeys returns a mapping's keys in kubectl's order.
func sortedKeys(entries map[string]any) []string {
	keys := make([]string, 0, len(entries))
	for key := range entries {
		keys = append(keys, key)
	}
	// That order has cycles, such as 2 < 10 < 1a < 2, in which kubectl's own output varies.
	// Sorting from a fixed order gives the same text every time.
	slices.Sort(keys)
	slices.SortStableFunc(keys, compareKeys)
	return keys
}

// compareKeys goes by the first characters that differ: letters come last, and runs of digits go by their value.
func compareKeys(a, b string) int {
	// inNumber says that the common prefix ends in digits that are not all zeros.
	inNumber := false
	for a != "" && b != "" {
		x, xSize := utf8.DecodeRuneInString(a)
		y, ySize := utf8.DecodeRuneInString(b)
		switch {
		case x == y:
			inNumber = unicode.IsDigit(x) && (inNumber || x != '0')
			a, b = a[xSize:], b[ySize:]
			continue
		case unicode.IsLetter(x) && unicode.IsLetter(y):
			return cmp.Compare(x, y)
		case unicode.IsLetter(x):
			return 1
		case unicode.IsLetter(y):
			return -1
		}
		zerosCount := inNumber && (x == '0' || y == '0')
		aValue, aDigits := leadingNumber(a, zerosCount)
		bValue, bDigits := leadingNumber(b, zerosCount)
		return cmp.Or(cmp.Compare(aValue, bValue), cmp.Compare(aDigits, bDigits), cmp.Compare(x, y))
	}
	return strings.Compare(a, b)
}

// leadingNumber reads the digits at the start of s. With zerosCount, it reads them as if after a 1.
func leadingNumber(s string, zerosCount bool) (value int64, digits int) {
	if zerosCount {
		value = 1
	}
	for _, r := range s {
		if !unicode.IsDigit(r) {
			break
		}
		value, digits = value*10+int64(r-'0'), digits+1
	}
	return value, digits
}
