package cache_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

func describeRecord(t require.TestingT, r *cache.Record) string {
	if r == nil {
		return "nothing"
	}
	body, err := r.Body()
	require.NoError(t, err)
	return fmt.Sprint(*r.Key, r.UID, r.ResourceVersion, r.Node, r.Status, r.Created, r.Seen, r.Ready, r.Desired, r.Restarts,
		r.Health, r.Activity, r.Terms, r.Owners, r.Load, string(body))
}

// describeCluster spells out all that a reader can learn of a cluster, but for its log.
func describeCluster(t require.TestingT, c *cache.Cluster) []string {
	lines := []string{fmt.Sprint(c.Position, c.State, c.Message, c.Version, c.Identity, c.Catalog, c.LastContact.UnixMilli())}
	for kind, table := range c.Tables() {
		totals, _ := table.Totals(cache.Range{})
		lines = append(lines, fmt.Sprint(kind, table.TableStatus, table.Checkpoint, totals, table.Samples.State, table.Samples.Message, slices.Collect(table.Suffixes(""))))
		for r := range table.All(cache.Range{}) {
			lines = append(lines, fmt.Sprint(kind, describeRecord(t, r), table.Samples.Of(r), table.Count(cache.Range{Term: cache.NodeTerm(r.Node)})))
		}
	}
	slices.Sort(lines[1:])
	return lines
}

func storeOps(t require.TestingT, fields map[string][]byte, ops []cache.Op) []cache.Op {
	ops, err := cache.DecodeOps(cache.EncodeOps(ops))
	require.NoError(t, err)
	for _, op := range ops {
		fields[op.Field] = op.Value
		if len(op.Value) == 0 {
			delete(fields, op.Field)
		}
	}
	return ops
}

func follower(t require.TestingT, fields map[string][]byte) (*cache.Writer, *cache.Importer) {
	return followerWith(t, fields, nil)
}

func followerWith(t require.TestingT, fields map[string][]byte, format func(cache.Kind) string) (*cache.Writer, *cache.Importer) {
	dump, err := cache.DecodeDump(fields)
	require.NoError(t, err)
	w := cache.NewStore(cache.Options{Format: format}).Add("one", cache.ClusterStatus{})
	return w, w.Follow(dump)
}

func held(w *cache.Writer) *cache.Cluster {
	c, _ := w.Snapshot()
	return c
}

func disturb(t *rapid.T, f *fakefleet.Fleet) {
	c, w := f.Clusters[0], f.Clusters[0].Writer
	switch rapid.IntRange(0, 15).Draw(t, "disturbance") {
	case 10:
		w.Drop(kinds.Deployment.GroupKind)
	case 11:
		w.Drop(kinds.Pod.GroupKind)
		c.Relist(kinds.Pod)
	case 12:
		w.EditStatus(func(s *cache.ClusterStatus) {
			s.Message, s.Catalog = fakefleet.Pick(t, "", "away"), &cache.Catalog{FailedGroups: map[string]string{"g": "503"}, Kinds: map[cache.Kind]cache.ServedKind{
				pods: {Version: "v1", Origin: cache.OriginUnknown, Verbs: []string{"list"}, Columns: []cache.Column{{Name: "Size", Priority: 1}}},
			}}
		})
	case 13:
		w.SetCheckpoint(pods, cache.Checkpoint{APIVersion: "v1", ResourceVersions: map[string]string{fakefleet.Pick(t, "", "shop"): fakefleet.Pick(t, "1", "2")}})
		w.SetContact(time.Unix(fakefleet.Pick[int64](t, 1, 2), 0))
	case 15:
		w.SetTableStatus(cache.Kind{Kind: "Pod/web"}, cache.TableStatus{State: cache.TableNotServed})
	case 14:
		w.SetSamples(pods, held(w).Table(pods).Samples.Outdated("no answer"))
	default:
		f.Mutate(t, fakefleet.CoreKinds)
	}
	w.Commit()
}

func TestAFollowerHasItsLeadersSnapshotsAndLog(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := fakefleet.New(cache.Options{LogSize: fakefleet.Pick(t, 4096, 4)}, "one")
		leader, exporter, fields := f.Clusters[0].Writer, cache.NewExporter(nil), map[string][]byte{}
		storeOps(t, fields, exporter.Next(held(leader)))
		w, importer := follower(t, fields)
		for range 12 {
			before := held(leader)
			if fakefleet.Pick(t, false, false, true) {
				exporter = cache.NewExporter(leader.Lead())
			}
			for range fakefleet.Pick(t, 12, 1) {
				disturb(t, f)
			}
			w.EditStatus(func(s *cache.ClusterStatus) { s.Labels = map[string]string{"own": fakefleet.Pick(t, "a", "b")} })
			if ops := exporter.Next(held(leader)); ops != nil {
				require.NoError(t, importer.Apply(storeOps(t, fields, ops)))
			}
			want := describeCluster(t, held(leader))
			require.Equal(t, want, describeCluster(t, held(w)))
			newcomer, _ := follower(t, fields)
			require.Equal(t, want, describeCluster(t, held(newcomer)))

			theirs, ok := held(leader).Since(before.Position)
			ours, alsoOK := held(w).Since(before.Position)
			require.Equal(t, []any{ok, len(theirs)}, []any{alsoOK, len(ours)})
			for i, change := range ours {
				if change.Type != cache.TableReloaded {
					require.Equal(t, theirs[i].Type, change.Type)
					require.Equal(t, describeRecord(t, theirs[i].Old)+describeRecord(t, theirs[i].New), describeRecord(t, change.Old)+describeRecord(t, change.New))
				}
			}
		}

		// Nothing is left behind that a fresh export would not write.
		fresh := map[string][]byte{}
		storeOps(t, fresh, cache.NewExporter(nil).Next(held(leader)))
		for field := range fields {
			require.Contains(t, fresh, field)
		}
	})
}

func TestAPositionBeyondAChangeOfEpochIsNotInTheLog(t *testing.T) {
	f := fakefleet.New(cache.Options{}, "one")
	fields, old := map[string][]byte{}, f.Clusters[0].Writer
	storeOps(t, fields, cache.NewExporter(nil).Next(held(old)))
	published := held(old).Position
	old.SetContact(time.Now())
	old.Commit()

	w, _ := follower(t, fields)
	require.True(t, held(w).Ahead(held(old).Position))
	w.Lead()
	w.SetContact(time.Now())
	w.Commit()
	_, before := held(w).Since(published)
	_, beyond := held(w).Since(held(old).Position)
	require.Equal(t, []bool{true, false}, []bool{before, beyond})
}

func FuzzImport(f *testing.F) {
	fleet := fakefleet.New(cache.Options{}, "one")
	w, exporter, fields := fleet.Clusters[0].Writer, cache.NewExporter(nil), map[string][]byte{}
	storeOps(f, fields, exporter.Next(held(w)))
	w.Put(pods, record("a", "1", map[string]string{"app": "x"}))
	w.SetSamples(pods, cache.NewSamples([]cache.Sample{{Key: cache.Key{Name: "a"}, Containers: []cache.ContainerSample{{Name: "app"}}}}))
	w.Commit()
	valid := cache.EncodeOps(exporter.Next(held(w)))
	f.Add(valid)
	f.Add([]byte(strings.Replace(string(valid), "app=x", "\xff\xff\xff\xff\xff", 1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		w, importer := follower(t, maps.Clone(fields))
		before := describeCluster(t, held(w))
		if ops, err := cache.DecodeOps(data); err == nil && importer.Apply(ops) != nil {
			w.Lead()
			require.Equal(t, before[1:], describeCluster(t, held(w))[1:], "a failed import left something behind")
		}
	})
}
