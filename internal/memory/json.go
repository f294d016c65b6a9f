package memory

import "bytes"

// What decoding takes for each object, array, member and element, with the spare capacity of maps and slices.
const objectBytes, arrayBytes, memberBytes, elementBytes = 340, 60, 60, 60

// DecodedJSON is an upper estimate of what JSON text takes once it is decoded into
// maps and slices. The estimates of a text's pieces add up to that of the whole.
func DecodedJSON(text []byte) int {
	count := func(c byte) int { return bytes.Count(text, []byte{c}) }
	return 2*len(text) + objectBytes*count('{') + arrayBytes*count('[') + memberBytes*count(':') + elementBytes*count(',')
}
