package view

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/jsonpath"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// ServedKind is a kind that a cluster's discovery lists.
type ServedKind struct {
	Kind cache.Kind
	cache.ServedKind
}

// ServedKinds returns the kinds that can be listed in the cluster, in order,
// and the groups whose kinds are not known.
func (c Cluster) ServedKinds() ([]ServedKind, Coverage) {
	catalog := c.status().Catalog
	if catalog == nil {
		return nil, CoverageOf([]Gap{*c.undiscovered()})
	}
	var gaps []Gap
	if gap := c.stateGap(); gap != nil {
		gaps = append(gaps, *gap)
	}
	for group := range catalog.FailedGroups {
		gaps = append(gaps, *c.failedGroup(group))
	}
	var served []ServedKind
	for _, kind := range slices.SortedFunc(maps.Keys(catalog.Kinds), kinds.Compare) {
		served = append(served, ServedKind{kind, catalog.Kinds[kind]})
	}
	return served, CoverageOf(gaps)
}

// undiscovered is the gap of a cluster that has no catalog.
func (c Cluster) undiscovered() *Gap {
	return cmp.Or(c.stateGap(), c.gap(GapSyncing, "discovery has not answered yet"))
}

// failedGroup is the gap of a group that the catalog lists as failed.
func (c Cluster) failedGroup(group string) *Gap {
	return c.gap(GapFailed, "group %s: %s", group, c.detail(c.status().Catalog.FailedGroups[group], "discovery failed"))
}

// Cell is an object's value in one of its kind's printer columns.
type Cell struct {
	cache.Column
	// Value is nil where the object has none.
	Value any
}

// Cells returns a custom object's row in its kind's printer columns.
func (o Object) Cells() []Cell {
	served, _ := o.Cluster.served(o.Kind)
	if len(served.Columns) == 0 {
		return nil
	}
	decoded := o.Decode()
	cells := make([]Cell, len(served.Columns))
	for i, column := range served.Columns {
		cells[i] = Cell{column, asColumnType(column, columnReader(column)(decoded))}
	}
	return cells
}

// columnReader returns the function that reads a column as the API server's
// tables do: the first value at its path. It is not safe for concurrent use.
func columnReader(column cache.Column) func(kinds.Object) any {
	path := jsonpath.New(column.Name).AllowMissingKeys(true)
	bad := path.Parse("{" + column.JSONPath + "}")
	return func(o kinds.Object) any {
		custom, ok := o.(*unstructured.Unstructured)
		if bad != nil || !ok {
			return nil
		}
		results, err := path.FindResults(custom.Object)
		if err != nil || len(results) == 0 || len(results[0]) == 0 || !results[0][0].IsValid() {
			return nil
		}
		return results[0][0].Interface()
	}
}

// asColumnType converts a value as the API server's tables do, where one of
// the wrong type is none. A date stays a timestamp, since an age would not keep.
func asColumnType(column cache.Column, value any) any {
	if value == nil {
		return nil
	}
	if column.Type == "string" {
		var text strings.Builder
		if jsonpath.New(column.Name).PrintResults(&text, []reflect.Value{reflect.ValueOf(value)}) != nil {
			return nil
		}
		return text.String()
	}
	fits := false
	switch typed := value.(type) {
	case int64:
		fits = column.Type == "integer" || column.Type == "number"
	case float64:
		if column.Type == "integer" {
			return int64(typed)
		}
		fits = column.Type == "number"
	case bool:
		fits = column.Type == "boolean"
	case string:
		fits = column.Type == "date"
	}
	if !fits {
		return nil
	}
	return value
}

func (s *source) column(name string) (cache.Column, bool) {
	served, _ := s.cluster.served(s.kind)
	for _, column := range served.Columns {
		if strings.EqualFold(column.Name, name) {
			return column, true
		}
	}
	return cache.Column{}, false
}

// checkColumn refuses an order by a column that none of the list's kinds has.
func (l *List) checkColumn() error {
	if l.order.Column == nil || len(l.sources) == 0 {
		return nil
	}
	var names []string
	for i := range l.sources {
		s := &l.sources[i]
		if _, ok := s.column(*l.order.Column); ok {
			return nil
		}
		served, _ := s.cluster.served(s.kind)
		for _, column := range served.Columns {
			names = append(names, column.Name)
		}
	}
	return BadInput("order: there is no printer column %.100q; the kind has %q", *l.order.Column, asSet(names))
}

func columnValuer(s *source, name string) func(Object) sortValue {
	column, ok := s.column(name)
	if !ok {
		return func(Object) sortValue { return sortValue{} }
	}
	read := columnReader(column)
	return func(o Object) sortValue {
		// Numbers sort as numbers, even in a column of strings.
		raw := read(o.Decode())
		if column.Type != "string" {
			raw = asColumnType(column, raw)
		}
		switch value := raw.(type) {
		case int64:
			return number(value, true)
		case float64:
			return number(value, true)
		case bool:
			return sortValue{known: true, text: strconv.FormatBool(value)}
		case string:
			if column.Type == "date" {
				at, err := time.Parse(time.RFC3339, value)
				return number(at.UnixMicro(), err == nil)
			}
			return sortValue{known: true, text: value}
		default:
			return sortValue{}
		}
	}
}
