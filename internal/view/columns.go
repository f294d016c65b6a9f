package view

import (
	"encoding/json"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

var definitionKind = kinds.Custom(cache.Kind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"})

// PrinterColumns returns a kind's printer columns. The catalog has those of
// the watched kinds; for any other they are read from the kind's definition.
// Like the catalog, they are shown to every caller.
func (c Cluster) PrinterColumns(kind ServedKind) ([]cache.Column, error) {
	if !isCustomGroup(kind.Kind.Group) {
		return nil, nil
	}
	// The work is counted either way, so that it does not tell which kinds are watched.
	c.v.spend(costDecode)
	if kind.Columns != nil {
		return kind.Columns, nil
	}
	definition, gap := c.peek(definitionKind, cache.Key{Name: kind.Resource + "." + kind.Kind.Group}, "")
	switch {
	case definition != nil:
		return columnsOf(definition.Record, kind.Version)
	case gap != nil && gap.Reason == GapSyncing:
		return nil, gap.Err()
	default:
		return nil, nil
	}
}

// columnsOf returns the columns that a CustomResourceDefinition gives one of its versions.
func columnsOf(r *cache.Record, version string) ([]cache.Column, error) {
	var definition struct {
		Spec struct {
			Versions []struct {
				Name                     string
				AdditionalPrinterColumns []cache.Column
			}
		}
	}
	body, err := r.Body()
	if err == nil {
		err = json.Unmarshal(body, &definition)
	}
	if err != nil {
		return nil, err
	}
	for _, v := range definition.Spec.Versions {
		if v.Name == version {
			return v.AdditionalPrinterColumns, nil
		}
	}
	return nil, nil
}
