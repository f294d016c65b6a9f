package cache_test

import (
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
)

func changeTypes(t *testing.T, c *cache.Cluster, from cache.Position) []cache.ChangeType {
	t.Helper()
	changes, ok := c.Since(from)
	if !ok {
		t.Fatalf("the log does not reach %+v", from)
	}
	var all []cache.ChangeType
	for _, change := range changes {
		all = append(all, change.Type)
	}
	return all
}

func TestWhatEachEditLogs(t *testing.T) {
	w, latest := newCluster(cache.Options{})
	list := func(records ...*cache.Record) func() { return func() { w.Replace(pods, records, ready) } }
	label := func() { w.EditStatus(func(s *cache.ClusterStatus) { s.Labels = map[string]string{"env": "prod"} }) }
	restored := new(cache.Compressor).Compress(&cache.Record{Key: &cache.Key{Namespace: "ns", Name: "a"}, SharedFields: &cache.SharedFields{}, UID: "a", ResourceVersion: "1"}, nil, []byte("other"))
	noMetrics := func() { w.SetSamples(pods, &cache.Samples{State: cache.SamplesUnavailable, Message: "404"}) }
	for _, step := range []struct {
		name string
		edit func()
		want []cache.ChangeType
	}{
		{"a new table", func() { w.SetTableStatus(pods, cache.TableStatus{}) }, []cache.ChangeType{cache.TableStatusChanged}},
		{"the first list", list(record("a", "1", nil), record("b", "1", nil)), []cache.ChangeType{cache.TableReloaded, cache.TableStatusChanged}},
		{"the same list", list(record("a", "1", nil), record("b", "1", nil)), nil},
		{"a list without one", list(record("a", "1", nil)), []cache.ChangeType{cache.RecordChanged}},
		{"the same version", func() { w.Put(pods, record("a", "1", nil)) }, nil},
		{"the same version with other content, as after a restore", list(restored), []cache.ChangeType{cache.RecordChanged}},
		{"no version, twice", func() { w.Put(pods, record("a", "", nil)); w.Put(pods, record("a", "", nil)) }, []cache.ChangeType{cache.RecordChanged, cache.RecordChanged}},
		{"deleting what is not there", func() { w.Delete(pods, cache.Key{Name: "z"}) }, nil},
		{"a label", label, []cache.ChangeType{cache.ClusterStatusChanged}},
		{"the same label", label, nil},
		{"a failed poll", noMetrics, []cache.ChangeType{cache.SamplesChanged}},
		{"the same failure", noMetrics, nil},
		{"contact", func() { w.SetContact(time.Unix(1, 0)) }, []cache.ChangeType{cache.ContactChanged}},
		{"a drop", func() { w.Drop(pods) }, []cache.ChangeType{cache.TableReloaded}},
		{"a second drop", func() { w.Drop(pods) }, nil},
	} {
		before := latest()
		step.edit()
		w.Commit()
		if got := changeTypes(t, latest(), before.Position); !slices.Equal(got, step.want) || (latest() == before) != (step.want == nil) {
			t.Errorf("%s logs %v, want %v; published: %v", step.name, got, step.want, latest() != before)
		}
	}
	if latest().Table(pods) != nil {
		t.Error("the dropped table is still there")
	}
}

func TestFirstListThatRepeatsAKeyIndexesTheLaterVersion(t *testing.T) {
	w, latest := newCluster(cache.Options{})
	w.Replace(pods, []*cache.Record{record("a", "1", map[string]string{"v": "old"}), record("a", "2", map[string]string{"v": "new"})}, ready)
	w.Commit()
	if got := slices.Collect(latest().Table(pods).Suffixes(cache.LabelTerm("v", ""))); !slices.Equal(got, []string{"new"}) {
		t.Errorf("indexed values = %q, want only new", got)
	}
}

func TestSinceRefusesWhatIsNotInTheLog(t *testing.T) {
	w, latest := newCluster(cache.Options{LogSize: 2})
	start := latest().Position
	for range 5 {
		w.SetContact(time.Time{})
	}
	w.Commit()
	now := latest().Position
	for name, from := range map[string]cache.Position{
		"overflowed":    start,
		"another epoch": {Epoch: now.Epoch + 1, Sequence: now.Sequence},
		"the future":    {Epoch: now.Epoch, Sequence: now.Sequence + 1},
	} {
		if changes, ok := latest().Since(from); ok {
			t.Errorf("%s: got %d changes, want a refusal", name, len(changes))
		}
	}
}

func TestAppendingToChangesLeavesTheLogAlone(t *testing.T) {
	w, latest := newCluster(cache.Options{})
	start := latest().Position
	for range 3 {
		w.SetContact(time.Time{})
	}
	w.Commit()
	changes, _ := latest().Since(start)
	w.SetContact(time.Time{})
	w.Commit()
	_ = append(changes, cache.Change{Type: cache.SamplesChanged})
	if got := changeTypes(t, latest(), start); slices.Contains(got, cache.SamplesChanged) {
		t.Errorf("a reader wrote to the log: %v", got)
	}
}

func TestCommitSoonBatchesOnlyABusyCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, latest := newCluster(cache.Options{})
		for _, name := range []string{"a", "b", "c"} {
			w.Put(pods, record(name, "1", nil))
			w.CommitSoon()
		}
		if got := latest().Table(pods).Count(cache.Range{}); got != 1 {
			t.Errorf("%d records at once, want the first alone", got)
		}
		time.Sleep(20 * time.Millisecond)
		if got := latest().Table(pods).Count(cache.Range{}); got != 3 {
			t.Errorf("%d records after the batch, want 3", got)
		}
	})
}

func TestCommitSoonPublishesBusyClustersTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := cache.NewStore(cache.Options{})
		for _, name := range []string{"first", "a", "removed", "b"} {
			w := store.Add(name, cache.ClusterStatus{})
			w.Put(pods, record("web", "1", nil))
			w.CommitSoon()
		}
		store.Remove("removed")
		before := store.Snapshot()
		if before.Cluster("first").Table(pods) == nil || before.Cluster("a").Table(pods) != nil {
			t.Error("only the first commit should be published at once")
		}
		<-before.Superseded()
		if next := store.Snapshot(); len(next.Clusters) != 3 || next.Cluster("a").Table(pods) == nil || next.Cluster("b").Table(pods) == nil {
			t.Errorf("the next snapshot has %+v, want the pods of a and b", next.Clusters)
		}
	})
}

func TestReplacedAndRemovedWritersHaveNoEffect(t *testing.T) {
	store := cache.NewStore(cache.Options{})
	empty := store.Snapshot()
	replaced, removed := store.Add("z", cache.ClusterStatus{}), store.Add("m", cache.ClusterStatus{})
	epoch := store.Snapshot().Cluster("z").Position.Epoch
	store.Add("z", cache.ClusterStatus{})
	store.Add("a", cache.ClusterStatus{})
	store.Remove("m")
	last := store.Snapshot()
	for _, w := range []*cache.Writer{replaced, removed} {
		w.Put(pods, record("a", "1", nil))
		w.Commit()
	}
	if c := last.Clusters; len(c) != 2 || c[0].Name != "a" || c[1].Name != "z" || c[1].Position.Epoch == epoch || last.Cluster("m") != nil {
		t.Errorf("clusters = %+v, want a, and z in a new epoch", c)
	}
	select {
	case <-last.Superseded():
		t.Error("a retired writer published")
	default:
	}
	select {
	case <-empty.Superseded():
	default:
		t.Error("the first snapshot was not superseded")
	}
}

func TestReadersSeeWholeCommitsWhileTheWriterRuns(t *testing.T) {
	const size, rounds = 100, 50
	w, latest := newCluster(cache.Options{LogSize: size})
	write := func(round int) {
		version := strconv.Itoa(round)
		for i := range size {
			w.Put(pods, record(strconv.Itoa(i), version, map[string]string{"round": version}))
		}
		w.Commit()
	}
	write(0)
	var group sync.WaitGroup
	for range 2 {
		group.Go(func() {
			for version := ""; version != strconv.Itoa(rounds); runtime.Gosched() {
				table := latest().Table(pods)
				version = table.Get(cache.Key{Namespace: "ns", Name: "0"}).ResourceVersion
				in := cache.Range{Term: cache.LabelTerm("round", version)}
				if got := len(slices.Collect(table.All(in))); got != size || table.Count(in) != size {
					t.Errorf("round %s has %d records, want %d", version, got, size)
					return
				}
			}
		})
	}
	for round := range rounds {
		write(round + 1)
	}
	group.Wait()
}

func TestTopicsKeepClustersKindsAndChangeTypesApart(t *testing.T) {
	reload := cache.Change{Type: cache.TableReloaded, Kind: pods}
	if got := slices.Collect(reload.Topics("c")); !slices.Equal(got, []cache.Topic{cache.ChangeTopic("c", cache.TableStatusChanged, pods)}) {
		t.Errorf("a reload touches %v, not the table's status", got)
	}
	touched := slices.Collect(cache.Change{Kind: pods, New: record("a", "1", nil)}.Topics("c"))
	for name, topic := range map[string]cache.Topic{
		"another cluster": cache.RangeTopic("d", pods, cache.Range{}),
		"another group":   cache.RangeTopic("c", cache.Kind{Group: "g", Kind: "Pod"}, cache.Range{}),
		"another name":    cache.KeyTopic("c", pods, cache.Key{Namespace: "ns", Name: "b"}),
		"the samples":     cache.ChangeTopic("c", cache.SamplesChanged, pods),
	} {
		if slices.Contains(touched, topic) {
			t.Errorf("a new pod touches %s", name)
		}
	}
}

func TestRestrictDeletesOnlyTheNamespacesThatItLeavesOut(t *testing.T) {
	w, current := newCluster(cache.Options{})
	var records []*cache.Record
	for _, namespace := range []string{"a", "a-b", "b", "c"} {
		for _, name := range []string{"x", "y"} {
			r := record(name, "1", nil)
			r.Namespace, records = namespace, append(records, r)
		}
	}
	w.Replace(pods, records, ready)
	for _, step := range []struct{ watched, want []string }{
		{[]string{"a-b", "b", "c"}, []string{"a-b", "a-b", "b", "b", "c", "c"}},
		{[]string{"a-b", "b", "c", "d"}, []string{"a-b", "a-b", "b", "b", "c", "c"}},
		{[]string{"a", "b"}, []string{"b", "b"}},
	} {
		status := ready
		for _, name := range step.watched {
			status.Namespaces = append(status.Namespaces, cache.NamespaceStatus{Name: name, State: cache.TableReady})
		}
		w.Restrict(pods, status)
		w.Commit()
		var got []string
		for r := range current().Table(pods).All(cache.Range{}) {
			got = append(got, r.Namespace)
		}
		if !slices.Equal(got, step.want) {
			t.Errorf("restricted to %v, the records are in %v", step.watched, got)
		}
	}
}
