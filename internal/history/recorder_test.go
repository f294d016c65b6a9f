package history

import (
	"fmt"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

func TestOnlyPollsOfThePresentCount(t *testing.T) {
	r := newFixture(time.Hour)
	r.Put(pod(meta("a", "ReplicaSet", "web-0"), 100, corev1.PodRunning))
	behind := noon.Add(-time.Hour)
	r.poll(kinds.Pod, behind, map[string]int64{"a": 900})
	r.poll(kinds.Pod, behind, map[string]int64{"a": 900})
	assert.Nil(t, r.series(t, web, "1h").CPU().Peak(), "an old poll, loaded or repeated")

	r.poll(kinds.Pod, behind.Add(15*time.Second), map[string]int64{"a": 50})
	r.wait(time.Minute)
	r.Writer.SetSamples(kinds.Pod.GroupKind, r.store.Snapshot().Clusters[0].Table(kinds.Pod.GroupKind).Samples.Outdated("no answer"))
	r.Writer.Commit()
	r.wait(time.Minute)
	s := r.series(t, web, "10m")
	assert.Equal(t, new(0.05), s.CPU().Peak(), "a cluster whose clock is behind")
	assert.InDelta(t, 10, s.CoveredPercent(), 0, "a poll counts once")
}

func TestPodsCountForTheirTopmostWorkload(t *testing.T) {
	r := newFixture(time.Hour)
	r.Put(&batchv1.CronJob{ObjectMeta: meta("nightly", "", "")}, &batchv1.Job{ObjectMeta: meta("nightly-1", "CronJob", "nightly")},
		&appsv1.ReplicaSet{ObjectMeta: meta("canary-1", "Rollout", "canary")},
		pod(meta("a", "Job", "nightly-1"), 100, corev1.PodRunning), pod(meta("b", "ReplicaSet", "canary-1"), 100, corev1.PodRunning),
		pod(meta("c", "", ""), 100, corev1.PodRunning))
	used := map[string]int64{"a": 1, "b": 2, "c": 4}
	r.poll(kinds.Pod, r.now, used)
	peak := func(kind cache.Kind, name string) *float64 {
		return r.series(t, Subject{clusterName, kind, cache.Key{Namespace: "shop", Name: name}}, "1m").Memory().Peak()
	}
	assert.Equal(t, new(1.0), peak(kinds.CronJob.GroupKind, "nightly"))
	assert.Equal(t, new(2.0), peak(cache.Kind{Group: "argoproj.io", Kind: "Rollout"}, "canary"))
	assert.Equal(t, new(0.0), peak(kinds.Deployment.GroupKind, "web"), "it has no pods")
	assert.Nil(t, peak(kinds.Job.GroupKind, "nightly-1"))
	assert.Equal(t, new(7.0), r.series(t, shop, "1m").Memory().Peak())

	r.Writer.SetTableStatus(kinds.ReplicaSet.GroupKind, cache.TableStatus{State: cache.TableFailed})
	r.wait(time.Minute)
	r.poll(kinds.Pod, r.now, used)
	assert.Nil(t, peak(kinds.Deployment.GroupKind, "web"), "whether it has pods is unknown")
}

func TestNodesAndTheirCluster(t *testing.T) {
	r := newFixture(time.Hour)
	for _, name := range []string{"n1", "n2"} {
		ready := []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		r.Put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{Conditions: ready}})
	}
	r.Put(pod(meta("a", "", ""), 200, corev1.PodRunning), pod(meta("unscheduled", "", ""), 999, corev1.PodPending))
	r.poll(kinds.Node, r.now, map[string]int64{"n1": 500})
	cluster := r.series(t, Subject{Cluster: clusterName}, "1m")
	assert.Equal(t, new(0.5), cluster.CPU().Mean())
	assert.Equal(t, new(0.2), cluster.CPU().Requests())
	assert.InDelta(t, 100, cluster.PartialPercent(), 0)
	assert.Nil(t, r.series(t, Subject{clusterName, kinds.Node.GroupKind, cache.Key{Name: "n2"}}, "1m").CPU().Mean())

	r.Writer.SetTableStatus(kinds.Pod.GroupKind, cache.TableStatus{State: cache.TableReady, Namespaces: []cache.NamespaceStatus{{Name: "shop", State: cache.TableReady}}})
	r.wait(time.Minute)
	r.poll(kinds.Node, r.now, map[string]int64{"n1": 500})
	node := r.series(t, Subject{clusterName, kinds.Node.GroupKind, cache.Key{Name: "n1"}}, "1m")
	assert.Equal(t, new(0.5), node.CPU().Mean())
	assert.Nil(t, node.CPU().Requests(), "the gateway sees only some pods")
}

func TestSeriesAreBounded(t *testing.T) {
	assert.EqualValues(t, 44, unsafe.Sizeof(seriesID(0))+unsafe.Sizeof(aggregate{}), "the size in the docs")
	r := newFixture(time.Hour)
	job := func(i int) Subject {
		return Subject{clusterName, kinds.Job.GroupKind, cache.Key{Namespace: "shop", Name: fmt.Sprint(i)}}
	}
	const perPoll = maxSeries + 100
	for poll := range 2 {
		aggregates := map[seriesID]aggregate{newSeriesID(shop.Kind, shop.Key): {Polls: 1}}
		for i := range perPoll {
			aggregates[newSeriesID(kinds.Job.GroupKind, job(poll*perPoll+i).Key)] = aggregate{Polls: 1}
		}
		r.edit(func(h *History) { h.add(clusterName, fromPods, newBucket(aggregates)) })
	}
	kept := 0
	for i := range 2 * perPoll {
		s := r.series(t, job(i), "1m")
		if s.Message() == nil {
			kept++
		}
		require.Equal(t, s.Message() == nil, s.CoveredPercent() > 0, "a series is kept, or says why not")
	}
	assert.Equal(t, maxSeries-1, kept)
	assert.Positive(t, r.series(t, shop, "1m").CoveredPercent(), "namespaces come first")
}

func TestWindows(t *testing.T) {
	history := newFixture(MaxRetention).current()
	optional := func(text string) *string {
		if text == "-" {
			return nil
		}
		return &text
	}
	for _, c := range []struct{ span, step, want string }{
		{"-", "-", "288 of 5m"}, {"2h", "-", "120 of 1m"}, {"168h", "-", "288 of 35m"}, {"24h", "1h", "24 of 1h"},
		{"1ns", "-", "1 of 1m"}, {"1h", "2000000h", "1 of 1h"}, {"3h", "1h30m", "2 of 1h30m"}, {"10h", "10m", "60 of 10m"},
		{"7d", "-", "288 of 35m"}, {"7", "-", `range: "7" is not a positive duration`}, {"", "-", `range: "" is not`}, {"-1h", "-", "not a positive"},
		{"1h", "0", `step: "0" is not a positive`}, {"169h", "-", "range is 169h, but the gateway keeps 168h"},
		{"24h", "1m", "step is 1m, but must be a multiple of 5m for a range of 24h"}, {"1h", "30s", "step is 30s, but must be a multiple of 1m"},
		{"168h", "5m", "at most 1000 points, and this has 2016"},
	} {
		if w, err := history.Window(optional(c.span), optional(c.step)); err != nil {
			assert.ErrorContains(t, err, c.want)
		} else {
			s := history.Series(web, w, free)
			assert.Equal(t, c.want, fmt.Sprint(len(s.Points()), " of ", s.Step()))
		}
	}
}
