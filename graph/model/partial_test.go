package model_test

import (
	"math/rand"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/graph/fields"
	"github.com/fleetgraph/fleetgraph/graph/generated"
	"github.com/fleetgraph/fleetgraph/graph/model"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/testseed"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// copied returns a value with all below it that has a path, or is a member of its model.
func copied(t *testing.T, table *fields.Table, field *fields.Field, v fields.Value) any {
	t.Helper()
	object := table.Type(field.Definition.Type.Name())
	var parts []any
	switch {
	case v.Kind() == fields.KindList:
		for i := range v.Elements().Len() {
			parts = append(parts, copied(t, table, field, v.Elements().At(i)))
		}
	case v.Kind() == fields.KindObject && object != nil:
		for i := range object.Fields {
			if inner := &object.Fields[i]; inner.Path != "" || inner.Binding == fields.Member {
				parts = append(parts, inner.Name, read(t, table, inner, v.Any()))
			}
		}
	default:
		return v.Any()
	}
	return parts
}

func read(t *testing.T, table *fields.Table, field *fields.Field, from any) any {
	t.Helper()
	v, err := field.Read(t.Context(), from, nil)
	require.NoError(t, err)
	return copied(t, table, field, v)
}

func TestAStandInReadsAsItsModelDoes(t *testing.T) {
	table, err := fields.NewTable(generated.Part(nil, nil, nil))
	require.NoError(t, err)
	filler := randfill.New().RandSource(rand.NewSource(testseed.Vary[int64](1))).NilChance(0.2).NumElements(1, 2).Funcs(
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewQuantity(c.Int63n(9), resource.DecimalSI)
		},
		func(*runtime.RawExtension, randfill.Continue) {},
		func(*[]metav1.ManagedFieldsEntry, randfill.Continue) {},
	)
	fleet, resources, compared := fakefleet.New(cache.Options{}, "east"), table.PossibleTypes("Resource"), 0
	cluster, _ := view.New(fleet.Store.Snapshot(), view.Options{}).Cluster("east")
	for _, kind := range kinds.BuiltIn() {
		sent := kind.New()
		filler.Fill(sent)
		record, err := kind.Encode(new(cache.Compressor), sent)
		require.NoError(t, err)
		whole := model.NewResource(view.Object{Cluster: cluster, Kind: kind, Record: record})
		at, _ := resources.Index(whole)
		for _, field := range resources.Types[at].Fields {
			projector := whole.(fields.Projectable).Projector([][]string{strings.Split(field.Path, ".")})
			if field.Path == "" || projector == nil {
				continue
			}
			standIn := projector.Borrow(whole)
			require.Equal(t, read(t, table, &field, whole), read(t, table, &field, standIn), "%s.%s", kind.Kind, field.Name)
			projector.Return(standIn)
			compared++
		}
	}
	require.Greater(t, compared, 200)
}
