package cache_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache"
)

var roles = cache.Kind{Group: "rbac.authorization.k8s.io", Kind: "Role"}

// rolesAs returns the formats of a build that stores roles in one way, and all else as every build does.
func rolesAs(format string) func(cache.Kind) string {
	return func(kind cache.Kind) string {
		if kind == roles {
			return format
		}
		return "protobuf"
	}
}

func TestADumpLosesOnlyTheTablesInAnotherFormat(t *testing.T) {
	old, _ := newCluster(cache.Options{Format: rolesAs("json")})
	checkpoint := cache.Checkpoint{APIVersion: "v1", ResourceVersions: map[string]string{"": "1"}}
	for _, kind := range []cache.Kind{pods, roles} {
		old.Replace(kind, []*cache.Record{record("a", "1", nil)}, ready)
		old.SetCheckpoint(kind, checkpoint)
	}
	old.Commit()
	fields := map[string][]byte{}
	storeOps(t, fields, cache.NewExporter(nil).Next(held(old)))

	same, importer := followerWith(t, fields, rolesAs("json"))
	assert.NotNil(t, importer)
	assert.Equal(t, describeCluster(t, held(old)), describeCluster(t, held(same)))

	w, importer := followerWith(t, fields, rolesAs("protobuf"))
	assert.Nil(t, importer, "the old build's ops would edit the table that is missing")
	assert.Nil(t, held(w).Table(roles), "neither its records nor its checkpoint may be used")
	assert.Equal(t, 1, held(w).Table(pods).Count(cache.Range{}))
	assert.Equal(t, checkpoint, held(w).Table(pods).Checkpoint)

	// The same version of the object is stored again, and a stream that resumes learns of the reload.
	w.Lead()
	relisted := record("a", "1", nil)
	w.Replace(roles, []*cache.Record{relisted}, ready)
	w.Commit()
	assert.Same(t, relisted, held(w).Table(roles).Get(*relisted.Key))
	changes, ok := held(w).Since(held(old).Position)
	require.True(t, ok)
	assert.Contains(t, changes, cache.Change{Type: cache.TableReloaded, Kind: roles})
}

func TestOpsThatBringATableInAnotherFormatAreRefused(t *testing.T) {
	old, _ := newCluster(cache.Options{Format: rolesAs("json")})
	old.Replace(pods, nil, ready)
	old.Commit()
	exporter, fields := cache.NewExporter(nil), map[string][]byte{}
	storeOps(t, fields, exporter.Next(held(old)))
	w, importer := followerWith(t, fields, rolesAs("protobuf"))
	require.NotNil(t, importer, "builds follow each other while they agree on every table")
	before := describeCluster(t, held(w))

	old.Put(pods, record("a", "1", nil))
	old.Put(roles, record("a", "1", nil))
	old.Commit()
	assert.ErrorContains(t, importer.Apply(exporter.Next(held(old))), `the table has the format "json", and this process reads "protobuf"`)
	w.Lead()
	assert.Equal(t, before[1:], describeCluster(t, held(w))[1:])
}
