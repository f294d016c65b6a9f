package model

import (
	"encoding/base64"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// DataKey is a key of a config map or secret, with its value's length in bytes.
type DataKey struct {
	Name string
	Size int
}

func dataKeys(sizes map[string]int) []*DataKey {
	return eachEntry(sizes, func(name string, size int) *DataKey { return &DataKey{name, size} })
}

// Keys returns the secret's keys, by name.
func (m *Secret) Keys() []*DataKey { return dataKeys(kinds.SecretSizes(m.src())) }

// Keys returns the keys of both text and binary values, by name.
func (m *ConfigMap) Keys() []*DataKey {
	sizes := map[string]int{}
	for name, value := range m.src().Data {
		sizes[name] = len(value)
	}
	for name, value := range m.src().BinaryData {
		sizes[name] = len(value)
	}
	return dataKeys(sizes)
}

// BinaryData returns the binary values in base64, as the API server does.
func (m *ConfigMap) BinaryData() map[string]string {
	encoded := map[string]string{}
	for name, value := range m.src().BinaryData {
		encoded[name] = base64.StdEncoding.EncodeToString(value)
	}
	return encoded
}
