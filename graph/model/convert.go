package model

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
)

// optional returns nil for the zero value, which is how Kubernetes leaves a field out.
func optional[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

// orZero returns p, or in place of nil a pointer to the zero value.
func orZero[T any](p *T) *T {
	if p == nil {
		return new(T)
	}
	return p
}

// timestamp returns t in UTC, so that answers do not depend on where the gateway runs.
func timestamp(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC())
}

func stringMap(m map[string]string) map[string]string {
	if m == nil {
		return map[string]string{}
	}
	return m
}

// enum returns the value that spells text, as CLUSTER_IP does ClusterIP, or nil.
func enum[T ~string](text string, values ...T) *T {
	for _, value := range values {
		if strings.EqualFold(strings.ReplaceAll(string(value), "_", ""), text) {
			return &value
		}
	}
	return nil
}

func each[S, T any](items []S, convert func(*S) T) []T {
	converted := make([]T, len(items))
	for i := range items {
		converted[i] = convert(&items[i])
	}
	return converted
}

// eachEntry converts a map's entries in the order of their keys.
func eachEntry[K ~string, V, T any](entries map[K]V, convert func(K, V) T) []T {
	return each(slices.Sorted(maps.Keys(entries)), func(key *K) T { return convert(*key, entries[*key]) })
}

// count returns nil for a count that the object does not state.
func count(n int32) *int32 {
	if n == cache.Unknown {
		return nil
	}
	return &n
}

// percent returns nil if a side is unknown or the whole is zero.
func percent(part, whole *float64) *float64 {
	if part == nil || whole == nil || *whole == 0 {
		return nil
	}
	return new(finite(100 * *part / *whole))
}

// finite returns the nearest number that JSON can hold.
func finite(f float64) float64 { return max(-math.MaxFloat64, min(f, math.MaxFloat64)) }

func key(namespace, name string) cache.Key { return cache.Key{Namespace: namespace, Name: name} }
