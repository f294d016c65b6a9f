package view

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

func TestShowsWrite(t *testing.T) {
	store, kind := cache.NewStore(cache.Options{}), kinds.ConfigMap.GroupKind
	writer := store.Add("a", cache.ClusterStatus{State: cache.Ready})
	here := &cache.Record{Key: &cache.Key{Namespace: "n", Name: "here"}, SharedFields: &cache.SharedFields{}, UID: "new", ResourceVersion: "100"}
	writer.Replace(kind, []*cache.Record{here}, cache.TableStatus{State: cache.TableReady})
	writer.SetCheckpoint(kind, cache.Checkpoint{ResourceVersions: map[string]string{"": "90"}})
	writer.Commit()
	for why, c := range map[string]struct {
		name  string
		write Write
		want  bool
	}{
		"the record is ahead of the checkpoint": {"here", Write{Version: "100"}, true},
		"versions are numbers":                  {"here", Write{Version: "99"}, true},
		"the update is to come":                 {"here", Write{Version: "101"}, false},
		"the creation is to come":               {"gone", Write{Version: "91"}, false},
		"created, and deleted since":            {"gone", Write{Version: "90"}, true},
		"the deletion is to come":               {"here", Write{Deleted: "new", Before: "80"}, false},
		"it is being deleted":                   {"here", Write{Deleted: "new", Version: "100"}, true},
		"deleted":                               {"gone", Write{Deleted: "old", Before: "90"}, true},
		"deleted, and the name is taken again":  {"here", Write{Deleted: "old", Before: "80"}, true},
		"not even its creation has come":        {"gone", Write{Deleted: "old", Before: "95"}, false},
		"an unnamed object is still there":      {"here", Write{Deleted: AnyUID}, false},
	} {
		c.write.Ref = Ref{Cluster: "a", Kind: kind, Key: cache.Key{Namespace: "n", Name: c.name}}
		shown, err := New(store.Snapshot(), Options{}).Shows(c.write)
		require.NoError(t, err, why)
		require.Equal(t, c.want, shown, why)
	}
}
