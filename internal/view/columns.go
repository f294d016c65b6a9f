package view

import (
	"encoding/json"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

var definitionKind = kinds.Custom(cache.Kind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"})

// PrinterColumns returns a kind's printer columns, from its definition. Where definitions cannot
// be listed they come from the catalog, which has those that a kind had when it was last watched.
// Like the catalog, they are shown to every caller.
func (c Cluster) PrinterColumns(kind ServedKind) ([]cache.Column, error) {
	if !isCustomGroup(kind.Kind.Group) {
		return nil, nil
	}
	c.v.spend(costDecode)
	definition, gap := c.peek(definitionKind, cache.Key{Name: kind.Resource + "." + kind.Kind.Group}, "")
	switch {
	case definition != nil:
		return columnsOf(definition.Record, kind.Version)
	case kind.Columns == nil && gap != nil && (gap.Reason == GapSyncing || gap.Reason == GapFailed):
		return nil, gap.Err()
	default:
		return kind.Columns, nil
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
