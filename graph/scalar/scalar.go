// Package scalar has gqlgen's marshalers for the scalars and enums that need their own.
package scalar

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/secret"
)

// MarshalJSON writes any JSON value.
func MarshalJSON(v any) graphql.Marshaler {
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
	return convert[map[string]string](v, "an object whose values are all strings")
}

// MarshalIntOrString writes a number or a string.
func MarshalIntOrString(v intstr.IntOrString) graphql.Marshaler { return MarshalJSON(v) }

// UnmarshalIntOrString reads a number or a string.
func UnmarshalIntOrString(v any) (intstr.IntOrString, error) {
	return convert[intstr.IntOrString](v, "a 32-bit whole number or a string")
}

func convert[T any](v any, expected string) (out T, err error) {
	text, err := json.Marshal(v)
	if err != nil || json.Unmarshal(text, &out) != nil {
		return out, code.Errorf(code.BadUserInput, "expected %s", expected)
	}
	return out, nil
}

var propagations = map[string]metav1.DeletionPropagation{
	"BACKGROUND": metav1.DeletePropagationBackground,
	"FOREGROUND": metav1.DeletePropagationForeground,
	"ORPHAN":     metav1.DeletePropagationOrphan,
}

// MarshalPropagation writes a Propagation.
func MarshalPropagation(v metav1.DeletionPropagation) graphql.Marshaler {
	return graphql.MarshalString(strings.ToUpper(string(v)))
}

// UnmarshalPropagation reads a Propagation.
func UnmarshalPropagation(v any) (metav1.DeletionPropagation, error) {
	name, err := graphql.UnmarshalString(v)
	return propagations[name], err
}

// UnmarshalSecret reads a String that is a credential.
func UnmarshalSecret(v any) (secret.Value, error) {
	text, err := graphql.UnmarshalString(v)
	return secret.New(text), err
}

// MarshalSecret writes null. Secrets are only ever input, but gqlgen finds a scalar by its marshaler.
func MarshalSecret(secret.Value) graphql.Marshaler { return graphql.Null }
