package cache_test

import (
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache"
)

const mebibyte = 1 << 20

// largeRecord returns an object of one mebibyte that does not compress.
func largeRecord(name string, version int) *cache.Record {
	body := make([]byte, mebibyte)
	_, _ = rand.NewChaCha8([32]byte{byte(version)}).Read(body)
	draft := &cache.Record{Key: &cache.Key{Namespace: "ns", Name: name}, SharedFields: &cache.SharedFields{}, UID: name, ResourceVersion: strconv.Itoa(version)}
	return new(cache.Compressor).Compress(draft, nil, body)
}

// liveRecords counts the records that the garbage collector has not freed.
type liveRecords []weak.Pointer[cache.Record]

func (c *liveRecords) track(w *cache.Writer, name string) {
	*c = append(*c, weak.Make(held(w).Table(pods).Get(cache.Key{Namespace: "ns", Name: name})))
}

func (c liveRecords) alive() (n int) {
	runtime.GC()
	for _, record := range c {
		if record.Value() != nil {
			n++
		}
	}
	return n
}

func TestOldVersionsOfLargeObjectsAreFreedOnLeaderAndFollower(t *testing.T) {
	leader, _ := newCluster(cache.Options{})
	exporter, fields := cache.NewExporter(nil), map[string][]byte{}
	leader.Replace(pods, nil, ready)
	leader.Commit()
	storeOps(t, fields, exporter.Next(held(leader)))
	w, importer := follower(t, fields)

	var leaders, followers liveRecords
	for version := range 80 {
		before := held(w).Position
		leader.Put(pods, largeRecord("a", version))
		leader.Commit()
		require.NoError(t, importer.Apply(exporter.Next(held(leader))))
		leaders.track(leader, "a")
		followers.track(w, "a")
		require.Equal(t, []cache.ChangeType{cache.RecordChanged}, changeTypes(t, held(w), before))
	}
	require.LessOrEqual(t, leaders.alive(), 33)
	require.LessOrEqual(t, followers.alive(), 33)
	runtime.KeepAlive([]*cache.Writer{leader, w})
}

func TestDeletedAndDroppedObjectsAreFreed(t *testing.T) {
	for name, remove := range map[string]func(*cache.Writer){
		"deleted": func(w *cache.Writer) {
			for i := range 20 {
				w.Delete(pods, cache.Key{Namespace: "ns", Name: strconv.Itoa(i)})
			}
		},
		"dropped": func(w *cache.Writer) { w.Drop(pods) },
	} {
		w, _ := newCluster(cache.Options{LogBytes: 4 * mebibyte})
		var records liveRecords
		for i := range 20 {
			w.Put(pods, largeRecord(strconv.Itoa(i), i))
			w.Commit()
			records.track(w, strconv.Itoa(i))
		}
		remove(w)
		w.Commit()
		require.LessOrEqual(t, records.alive(), 4, name)
		runtime.KeepAlive(w)
	}
}

func TestTheLargestLogIsTrimmedEvenIfItsClusterIsIdle(t *testing.T) {
	store := cache.NewStore(cache.Options{LogBytes: 10 * mebibyte})
	quiet := store.Add("quiet", cache.ClusterStatus{})
	start := held(quiet).Position
	quiet.SetContact(time.Now())
	quiet.Commit()

	var records liveRecords
	var writers []*cache.Writer
	var committed []cache.Position
	for cluster := range 4 {
		w := store.Add(strconv.Itoa(cluster), cache.ClusterStatus{})
		for version := range 8 {
			w.Put(pods, largeRecord("a", version))
			w.Commit()
			records.track(w, "a")
		}
		w.Put(pods, record("draft", "1", nil))
		writers, committed = append(writers, w), append(committed, held(w).Position)
	}
	require.LessOrEqual(t, records.alive(), 10+len(writers))
	require.Equal(t, []cache.ChangeType{cache.ContactChanged}, changeTypes(t, held(quiet), start))
	for i, w := range writers {
		require.Nil(t, held(w).Table(pods).Get(cache.Key{Namespace: "ns", Name: "draft"}), "trimming published a draft")
		w.Commit()
		require.Equal(t, []cache.ChangeType{cache.RecordChanged}, changeTypes(t, held(w), committed[i]))
	}
}

func TestATopicIdentifiesItsClusterAndTable(t *testing.T) {
	for topic := range (cache.Change{Kind: pods, New: record("a", "1", map[string]string{"app": "x"})}).Topics("c") {
		require.Equal(t, cache.PresenceTopic("c"), topic.Cluster())
		require.Equal(t, cache.TableTopic("c", pods), topic.Table())
	}
	status := cache.ChangeTopic("c", cache.TableStatusChanged, pods)
	require.Equal(t, cache.PresenceTopic("c"), status.Table())
	require.NotEqual(t, cache.TableTopic("c", pods), status.Table())
}
