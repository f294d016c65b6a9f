package paths_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/planner"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

// jsonPaths returns the paths to the scalars in decoded JSON.
func jsonPaths(prefix string, document any) (all []string) {
	switch document := document.(type) {
	case map[string]any:
		for key, field := range document {
			all = append(all, jsonPaths(prefix+"['"+key+"']", field)...)
		}
	case []any:
		for _, element := range document {
			all = append(all, jsonPaths(prefix, element)...)
		}
	case nil:
	default:
		return []string{prefix}
	}
	return all
}

// The resolvers' objects set nearly every field of the schema.
func TestShortcutsGiveTheFieldsValues(t *testing.T) {
	f, own, batched := fleetOf(t, "../../resolvers/testdata/objects.yaml"), 0, 0
	for _, kind := range kinds.BuiltIn() {
		f.east.Relist(kind) // A kind that is watched on demand has no table until then.
		all := append(schema.PathsOf(kind, 5), "labels.app", "annotations.absent")
		if kind == kinds.Pod {
			all = append(all, "containers[1].name", "usage.resource(name: 'example.com/gpu').requests", "usage.memory.percent(of: LIMITS)", "json.spec.containers[0].resources.limits.cpu")
		}
		for _, object := range f.east.Objects(kind) {
			object.SetManagedFields(nil) // The gateway does not keep them.
			document, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
			require.NoError(t, err)
			all = append(all, jsonPaths("json", document)...)
		}
		for _, path := range all {
			reader, err := schema.ReaderFor(kind, path)
			if !assert.NoError(t, err, kind.Kind) {
				continue
			}
			v := view.New(f.Store.Snapshot(), view.Options{})
			ranges := planner.Unfiltered(v, scopes.All(kind)).Ranges
			require.Len(t, ranges, 1, kind.Kind)
			objects := &ranges[0]
			read := reader.Read
			if reader.Batch != nil {
				read, batched = reader.Batch(objects), batched+1
			}
			for o := range objects.All() {
				assert.Equal(t, reader.Read(o), read(o), "%s %s: %s", kind.Kind, o.Name, path)
				if reader.Own {
					own++
					fresh := view.New(f.Store.Snapshot(), view.Options{Live: true})
					o.Cluster, _ = fresh.Cluster("east")
					reader.Read(o)
					assert.Len(t, fresh.Topics(), 1, "%s %s: %s reads beyond the record", kind.Kind, o.Name, path)
				}
			}
			require.NoError(t, v.Err())
		}
	}
	assert.Greater(t, min(own, batched), 1000)
}

func TestPathsOfOneRecordAreShared(t *testing.T) {
	for path, want := range map[string]bool{
		"restarts": true, "podIP": true, "containers.status.ready": true, "json.spec.hostPID": true, "owners.kind": true,
		"usage.cpu.requests": true, "usage.resource(name: 'example.com/gpu').limits": true, "usage.cpu.allocatable": false,
		"owners.object.name": false, "node.name": false, "containers.usage.cpu.used": false,
	} {
		reader, err := schema.ReaderFor(kinds.Pod, path)
		require.NoError(t, err)
		assert.Equal(t, want, reader.Own, path)
	}
}
