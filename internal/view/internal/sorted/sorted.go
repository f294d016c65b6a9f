// Package sorted keeps sets as sorted slices. As in a filter, a nil set stands
// for every value and an empty one for none.
package sorted

import "slices"

// Set returns a sorted copy of values without duplicates. Nil stays nil, and empty stays empty.
func Set[T ~string](values []T) []T {
	values = slices.Clone(values)
	slices.Sort(values)
	return slices.Compact(values)
}

// Has reports whether the slice holds value.
func Has[T ~string](set []T, value T) bool {
	_, found := slices.BinarySearch(set, value)
	return found
}

// Narrow intersects a set with one value. The empty value leaves the set as it is.
func Narrow(set []string, value string) []string {
	switch {
	case value == "":
		return set
	case set == nil || Has(set, value):
		return []string{value}
	default:
		return []string{}
	}
}
