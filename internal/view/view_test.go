package view

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache"
)

// A method or a field that handed out one of these would let another package read the cache without a check of rights.
func TestTheCacheIsNotExported(t *testing.T) {
	unchecked := []reflect.Type{
		reflect.TypeFor[*cache.Snapshot](), reflect.TypeFor[*cache.Cluster](), reflect.TypeFor[*cache.Table](), reflect.TypeFor[*cache.Samples](),
	}
	seen := map[reflect.Type]bool{}
	var visit func(path string, typ reflect.Type)
	visit = func(path string, typ reflect.Type) {
		require.NotContains(t, unchecked, typ, path)
		if typ.Kind() == reflect.Pointer {
			typ = typ.Elem()
		}
		if seen[typ] || typ.Kind() != reflect.Struct || typ.PkgPath() != reflect.TypeFor[View]().PkgPath() {
			return
		}
		seen[typ] = true
		for field := range typ.Fields() {
			if field.IsExported() {
				visit(typ.Name()+"."+field.Name, field.Type)
			}
		}
		for method := range reflect.PointerTo(typ).Methods() {
			for result := range method.Type.Outs() {
				visit(typ.Name()+"."+method.Name, result)
			}
		}
	}
	visit("View", reflect.TypeFor[View]())
	require.True(t, seen[reflect.TypeFor[Grant]()] && seen[reflect.TypeFor[Ranking]()], "the walk reaches the types that hold tables")
}
