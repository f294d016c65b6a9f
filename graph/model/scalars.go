package model

import (
	"encoding/json"
	"io"

	"github.com/99designs/gqlgen/graphql"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/groups"
	"github.com/fleetgraph/fleetgraph/internal/view/health"
	"github.com/fleetgraph/fleetgraph/internal/view/paging"
	"github.com/fleetgraph/fleetgraph/internal/view/usage"
)

// MarshalJSON writes any JSON value.
func MarshalJSON(v any) graphql.Marshaler {
	if encoded, ok := v.(graphql.Marshaler); ok {
		return encoded // The server encodes a value early, to learn its size.
	}
	// Encoding here rather than while writing makes a failure the field's error.
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return graphql.WriterFunc(func(w io.Writer) { _, _ = w.Write(text) })
}

// UnmarshalJSON reads any JSON value.
func UnmarshalJSON(v any) (any, error) { return v, nil }

// MarshalFloat writes 1073741824 as that, where gqlgen would write 1.073741824e+09.
func MarshalFloat(f float64) graphql.Marshaler { return MarshalJSON(f) }

// UnmarshalFloat reads a Float.
func UnmarshalFloat(v any) (float64, error) { return graphql.UnmarshalFloat(v) }

// MarshalStringMap writes a StringMap with its keys in order.
func MarshalStringMap(m map[string]string) graphql.Marshaler { return MarshalJSON(m) }

// UnmarshalStringMap reads a StringMap.
func UnmarshalStringMap(v any) (map[string]string, error) {
	return reread[map[string]string](v, "an object whose values are all strings")
}

// MarshalIntOrString writes a number or a string.
func MarshalIntOrString(v intstr.IntOrString) graphql.Marshaler { return MarshalJSON(v) }

// UnmarshalIntOrString reads a number or a string.
func UnmarshalIntOrString(v any) (intstr.IntOrString, error) {
	return reread[intstr.IntOrString](v, "a 32-bit whole number or a string")
}

func reread[T any](v any, expected string) (out T, err error) {
	text, err := json.Marshal(v)
	if err != nil || json.Unmarshal(text, &out) != nil {
		return out, view.BadInput("expected %s", expected)
	}
	return out, nil
}

// unmarshalEnum reads an enum that serves as input. Its value has been checked against the schema.
func unmarshalEnum[T ~string](v any) (T, error) {
	text, err := graphql.UnmarshalString(v)
	return T(text), err
}

// MarshalHealth writes a Health.
func MarshalHealth(v health.Status) graphql.Marshaler { return graphql.MarshalString(string(v)) }

// UnmarshalHealth reads a Health.
func UnmarshalHealth(v any) (health.Status, error) { return unmarshalEnum[health.Status](v) }

// MarshalOrderField writes an OrderField.
func MarshalOrderField(v paging.OrderField) graphql.Marshaler {
	return graphql.MarshalString(string(v))
}

// UnmarshalOrderField reads an OrderField.
func UnmarshalOrderField(v any) (paging.OrderField, error) {
	return unmarshalEnum[paging.OrderField](v)
}

// MarshalGaugeValue writes a GaugeValue.
func MarshalGaugeValue(v usage.GaugeValue) graphql.Marshaler { return graphql.MarshalString(string(v)) }

// UnmarshalGaugeValue reads a GaugeValue.
func UnmarshalGaugeValue(v any) (usage.GaugeValue, error) { return unmarshalEnum[usage.GaugeValue](v) }

// MarshalGroupField writes a GroupField.
func MarshalGroupField(v groups.Field) graphql.Marshaler { return graphql.MarshalString(string(v)) }

// UnmarshalGroupField reads a GroupField.
func UnmarshalGroupField(v any) (groups.Field, error) { return unmarshalEnum[groups.Field](v) }

// MarshalRelation writes a Relation.
func MarshalRelation(v kinds.Relation) graphql.Marshaler { return graphql.MarshalString(string(v)) }

// UnmarshalRelation reads a Relation.
func UnmarshalRelation(v any) (kinds.Relation, error) { return unmarshalEnum[kinds.Relation](v) }
