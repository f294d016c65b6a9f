package health_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
	"github.com/fleetgraph/fleetgraph/internal/view/health"
	"github.com/fleetgraph/fleetgraph/internal/view/internal/viewtest"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

// madeAt is the metadata of an object that the workload with the UID "owner" created at some second.
func madeAt(name string, second int64, owner *kinds.Kind) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "shop", Name: name, CreationTimestamp: metav1.Unix(second, 0), OwnerReferences: []metav1.OwnerReference{
		{APIVersion: owner.APIVersion(), Kind: owner.Kind, Name: "db", UID: "owner", Controller: new(true)},
	}}
}

var ownerMeta = metav1.ObjectMeta{Namespace: "shop", Name: "db", UID: "owner"}

func setWithoutPods() *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: ownerMeta, Spec: appsv1.StatefulSetSpec{Replicas: new(int32(2))}}
}

func creationEvent(reason string, second int64, uid types.UID) *corev1.Event {
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: reason}, Reason: reason, Message: "no\naccount", LastTimestamp: metav1.Unix(second, 0),
		InvolvedObject: corev1.ObjectReference{APIVersion: "apps/v1", Kind: "StatefulSet", Namespace: "shop", Name: "db", UID: uid},
	}
}

// causeOf returns the cause of the only problem among some objects, or nothing.
func causeOf(t *testing.T, objects ...kinds.Object) string {
	return causeIn(t, fakefleet.New(cache.Options{}, "one"), objects...)
}

// causeIn is [causeOf] in a given fleet.
func causeIn(t *testing.T, f *fakefleet.Fleet, objects ...kinds.Object) (cause string) {
	f.Clusters[0].Put(objects...)
	for o := range viewtest.List(t, viewtest.View(f), health.Problems(), nil, nil).All() {
		require.Empty(t, cause)
		reason, message := health.Cause(o)
		require.Equal(t, health.Degraded, health.Of(o))
		cause = reason + " / " + message
	}
	return cause
}

func TestARefusalCountsUntilSomethingIsCreated(t *testing.T) {
	const refused = "FailedCreate / FailedCreate: no account"
	refusal := creationEvent(kinds.FailedCreate, 100, "owner")
	podAt := func(second int64) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: madeAt("db-0", second, kinds.StatefulSet)}
	}
	assert.Empty(t, causeOf(t, setWithoutPods()))
	assert.Equal(t, refused, causeOf(t, setWithoutPods(), refusal))
	assert.Equal(t, refused, causeOf(t, setWithoutPods(), refusal, podAt(99), creationEvent(kinds.SuccessfulCreate, 99, "owner")))
	assert.Empty(t, causeOf(t, setWithoutPods(), refusal, podAt(100)))
	assert.Empty(t, causeOf(t, setWithoutPods(), refusal, creationEvent(kinds.SuccessfulCreate, 101, "owner")))
	assert.Empty(t, causeOf(t, setWithoutPods(), creationEvent(kinds.FailedCreate, 100, "an earlier holder of the name")))
}

func TestACronJobIsAProblemUntilARunSucceeds(t *testing.T) {
	cronJob := func(succeeded *metav1.Time) *batchv1.CronJob {
		return &batchv1.CronJob{ObjectMeta: ownerMeta, Status: batchv1.CronJobStatus{
			Active: []corev1.ObjectReference{{Name: "running"}}, LastScheduleTime: new(metav1.Unix(300, 0)), LastSuccessfulTime: succeeded,
		}}
	}
	run := func(name string, second int64, outcome batchv1.JobConditionType) *batchv1.Job {
		return &batchv1.Job{ObjectMeta: madeAt(name, second, kinds.CronJob), Status: batchv1.JobStatus{Conditions: []batchv1.JobCondition{
			{Type: outcome, Status: corev1.ConditionTrue, Reason: "Because", LastTransitionTime: metav1.Unix(second+10, 0)},
		}}}
	}
	const failed = "Failed / Job a: Because"
	running := &batchv1.Job{ObjectMeta: madeAt("running", 300, kinds.CronJob)}
	assert.Empty(t, causeOf(t, cronJob(nil), running))
	assert.Equal(t, failed, causeOf(t, cronJob(nil), running, run("a", 200, batchv1.JobFailed), run("b", 100, batchv1.JobFailed)))
	assert.Equal(t, failed, causeOf(t, cronJob(new(metav1.Unix(110, 0))), running, run("a", 200, batchv1.JobFailed), run("b", 100, batchv1.JobComplete)))
	assert.Empty(t, causeOf(t, cronJob(nil), running, run("a", 100, batchv1.JobFailed), run("b", 200, batchv1.JobComplete)))
	assert.Empty(t, causeOf(t, cronJob(new(metav1.Unix(210, 0))), running, run("a", 100, batchv1.JobFailed)), "the successful Job was removed")
}

func TestAFailedRunCountsAfterItsJobIsRemoved(t *testing.T) {
	cause := func(created string, succeeded *metav1.Time) string {
		event := creationEvent(kinds.SuccessfulCreate, 100, "owner")
		event.InvolvedObject.APIVersion, event.InvolvedObject.Kind, event.Message = "batch/v1", "CronJob", "Created job "+created
		return causeOf(t, event, &batchv1.CronJob{ObjectMeta: ownerMeta, Status: batchv1.CronJobStatus{
			Active: []corev1.ObjectReference{{Name: "db-4"}, {Name: "db-5"}}, LastScheduleTime: new(metav1.Unix(300, 0)), LastSuccessfulTime: succeeded,
		}})
	}
	const failed = "Failed / The run scheduled for 1970-01-01T00:03:00Z did not succeed"
	assert.Equal(t, failed, cause("db-3", nil))
	assert.Equal(t, failed, cause("db-3", new(metav1.Unix(130, 0))))
	assert.Empty(t, cause("db-3", new(metav1.Unix(190, 0))), "it succeeded")
	assert.Empty(t, cause("db-4", nil), "it still runs")
	assert.Empty(t, cause("db-6", nil), "the status does not know of it yet")
}

func TestACustomWorkloadWhoseReplicaSetCannotCreatePods(t *testing.T) {
	widget := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"namespace": "shop", "name": "db", "uid": "owner"},
	}}
	record, err := kinds.Of(viewtest.Widgets).Encode(new(cache.Compressor), widget)
	require.NoError(t, err)
	f := viewtest.FleetServing(&cache.Catalog{Kinds: map[cache.Kind]cache.ServedKind{viewtest.Widgets: {Namespaced: true}}})
	f.Clusters[0].Writer.Replace(viewtest.Widgets, []*cache.Record{record}, cache.TableStatus{State: cache.TableReady})
	set := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db-1", OwnerReferences: []metav1.OwnerReference{
		*metav1.NewControllerRef(widget, widget.GroupVersionKind()),
	}}}
	assert.Empty(t, causeIn(t, f, set))
	set.Status.Conditions = []appsv1.ReplicaSetCondition{
		{Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue, Reason: kinds.FailedCreate, Message: "no account"},
	}
	assert.Equal(t, "Failed / ReplicaSet db-1: FailedCreate: no account", causeIn(t, f, set))

	// Its pods reveal the workload, but only its ReplicaSet shows the failure.
	f.Clusters[0].Put(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db-0", OwnerReferences: set.OwnerReferences}})
	degraded := func(rights access.Rights) *viewtest.Listing {
		v := view.New(f.Store.Snapshot(), view.Options{Rights: rights})
		return viewtest.List(t, v, scopes.Resources("example.com", "Widget"), &filters.Filter{Health: []health.Status{health.Degraded}}, nil)
	}
	visible, hidden := degraded(access.Everything), degraded(without{access.Everything, "replicasets"})
	assert.Equal(t, 1, visible.Count())
	assert.Empty(t, visible.Coverage().Gaps)
	assert.Zero(t, hidden.Count())
	assert.Equal(t, []string{"one FORBIDDEN"}, viewtest.GapsOf(hidden.Coverage()))
}

// without may do anything but read one resource.
type without struct {
	access.Rights
	resource string
}

func (w without) Allows(q access.Question, _ cache.Key) bool {
	return q.Resource.Resource != w.resource
}

func TestEventsAreNeededOnlyWhereAWorkloadLacksPods(t *testing.T) {
	f := fakefleet.New(cache.Options{}, "one")
	ask := func(rights access.Rights) (problems []string, complete, demanded bool) {
		v := view.New(f.Store.Snapshot(), view.Options{Rights: rights})
		l := viewtest.List(t, v, health.Problems(), nil, nil)
		problems = viewtest.Names(l)
		_, demanded = v.Demands()[view.Demand{Cluster: "one", Kind: kinds.Event.GroupKind}]
		return problems, l.Coverage().Complete, demanded
	}
	set := setWithoutPods()
	set.Status.Replicas = 2
	f.Clusters[0].Put(set, creationEvent(kinds.FailedCreate, 100, "owner"))
	for _, rights := range []access.Rights{access.Everything, without{access.Everything, "events"}} {
		problems, complete, demanded := ask(rights)
		assert.True(t, problems == nil && complete && !demanded)
	}

	f.Clusters[0].Put(setWithoutPods())
	problems, complete, demanded := ask(access.Everything)
	assert.True(t, len(problems) == 1 && complete && demanded)
	problems, complete, demanded = ask(without{access.Everything, "events"})
	assert.True(t, problems == nil && !complete && !demanded)
}
