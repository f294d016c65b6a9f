package view

import (
	"github.com/fleetgraph/fleetgraph/internal/expression"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/value"
)

// These read the fields that every record has. Filters, orders and groups share their columns.
var (
	Name   = &Reader{Key: "name", Own: true, Read: func(o Object) value.Value { return value.OfText(o.Name) }}
	Status = &Reader{Key: "status", Own: true, Read: func(o Object) value.Value { return value.OfName(o.Status) }}
	Images = &Reader{Key: "images", Own: true, Scope: PerTemplate, Read: readImages}
)

func readImages(o Object) value.Value {
	var images []value.Value
	for image := range o.Suffixes(kinds.ImagePrefix) {
		images = append(images, value.OfText(image))
	}
	return value.OfList(images...)
}

// Label returns the reader of one label.
func Label(key string) *Reader {
	return &Reader{Key: "label " + key, Own: true, Scope: PerTemplate, Read: func(o Object) value.Value {
		if text, ok := o.Lookup(key); ok {
			return value.OfText(text)
		}
		return value.Value{}
	}}
}

// ByMeaning returns a reader that gives a quantity as its number, and an RFC 3339 time as a time.
func ByMeaning(reader *Reader) *Reader { return reader.Map("meaning", expression.Meaning) }
