package sim

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

const patience = 90 * time.Second

var epoch = time.Unix(1_700_000_000, 0)

// all returns copies of a cluster's objects of one kind.
func all[T runtime.Object](t *testing.T, c *cluster, kind string, moment int) (objects []T) {
	q := &request{cluster: c, kind: collections[slices.IndexFunc(collections, func(k *collection) bool { return k.kind == kind })]}
	q.LabelSelector, q.FieldSelector = labels.Everything(), fields.Everything()
	require.NoError(t, q.each(moment, 0, func(_ int, o object) bool {
		objects = append(objects, o.DeepCopyObject().(T))
		return true
	}))
	return objects
}

func churn(c *cluster, changes int) {
	for d := roll(uint64(c.now())); changes > 0; {
		changes -= c.change(&d, epoch.Add(time.Minute))
	}
}

func TestEveryPlanHoldsItsPods(t *testing.T) {
	for _, perTemplate := range []int{1, 2, 10, 1000} {
		for _, pods := range []int{0, 1, 2, 9, 11, 25, 100, 1001, 150_000} {
			p, slots := newPlan(7, pods, perTemplate), 0
			for _, a := range p.apps {
				require.True(t, a.first == slots && a.pods > 0, "%d pods, %d to a template: %+v", pods, perTemplate, a)
				slots += a.pods
			}
			assert.Equal(t, pods, slots)
			assert.Len(t, p.apps, int(math.Ceil(float64(pods)/float64(perTemplate))))
		}
	}
}

func TestObjectsAreUniqueAndInKeyOrder(t *testing.T) {
	for _, perTemplate := range []int{1, 10} {
		c := newClusters(Options{Clusters: 1, Pods: 4500, PodsPerTemplate: perTemplate}, epoch)[0]
		churn(c, 3000)
		uids := map[types.UID]bool{}
		for _, kind := range []string{"Pod", "Node", "Namespace", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "Service",
			"PodDisruptionBudget", "ConfigMap", "Event"} {
			last := ""
			for _, o := range all[object](t, c, kind, c.now()) {
				key := o.GetNamespace() + "/" + o.GetName()
				require.Less(t, last, key)
				require.False(t, uids[o.GetUID()], key)
				last, uids[o.GetUID()] = key, true
			}
		}
	}
}

func TestNamespaceAndSelectorMatchInEveryCluster(t *testing.T) {
	for _, o := range []Options{{Clusters: 3, Pods: 3}, {Clusters: 3, Pods: 302}, {Clusters: 2, Pods: 200, PodsPerTemplate: 1}, {Clusters: 1, Pods: 10_000}} {
		for _, c := range newClusters(o, epoch) {
			matches := 0
			for _, pod := range all[*corev1.Pod](t, c, "Pod", 0) {
				if "app="+pod.Labels["app"] == Selector {
					matches++
					assert.Equal(t, Namespace, pod.Namespace)
				}
			}
			assert.True(t, matches >= 1 && matches <= 10, "%+v: %d", o, matches)
		}
	}
}

func TestPodsAreVaried(t *testing.T) {
	c := newClusters(Options{Clusters: 1, Pods: 5000}, epoch)[0]
	// The shares must hold after every pod has changed several times, too.
	for _, changes := range []int{0, 30_000} {
		churn(c, changes)
		siblings, troubled, size := map[types.UID]int{}, 0, 0
		pods := all[*corev1.Pod](t, c, "Pod", c.now())
		for i, pod := range pods {
			siblings[pod.OwnerReferences[0].UID]++
			if pod.Status.Phase != corev1.PodSucceeded && (pod.Spec.NodeName == "" || !pod.Status.ContainerStatuses[0].Ready) {
				troubled++
			}
			if i%10 == 0 {
				size += len(asJSON{}.item(nil, pod))
			}
		}
		once, most := 0, 0
		for _, count := range siblings {
			most = max(most, count)
			if count == 1 {
				once++
			}
		}
		assert.Len(t, siblings, 500)
		assert.Greater(t, once, 50)
		assert.Greater(t, most, 100)
		assert.InDelta(t, 0.035, float64(troubled)/5000, 0.015)
		assert.InDelta(t, 8300, size/500, 700)
	}
}

func TestPodsHaveWhatQuestionsAskAbout(t *testing.T) {
	c := newClusters(Options{Clusters: 1, Pods: 5000}, epoch)[0]
	have, sandboxes := map[string]bool{}, map[string]bool{}
	note := func(what string, present bool) { have[what] = have[what] || present }
	for _, pod := range all[*corev1.Pod](t, c, "Pod", 0) {
		main := pod.Spec.Containers[0]
		note("an init container", len(pod.Status.InitContainerStatuses) > 0)
		note("a GPU", !main.Resources.Requests.Name(GPU, "").IsZero())
		note("privileges", main.SecurityContext != nil && main.SecurityContext.Privileged != nil)
		note("a security context", pod.Spec.SecurityContext.RunAsNonRoot != nil)
		note("guarantees", pod.Status.QOSClass == corev1.PodQOSGuaranteed)
		if pod.Spec.NodeName != "" {
			require.False(t, sandboxes[pod.Annotations[sandboxAnnotation]], pod.Name)
			sandboxes[pod.Annotations[sandboxAnnotation]] = true
		}
	}
	for what, present := range have {
		assert.True(t, present, "no pod has %s", what)
	}
}

func TestWatchesFollowNodesAndDeployments(t *testing.T) {
	f, err := Start(Options{Clusters: 1, Pods: 200, Churn: 2000, History: 200_000})
	require.NoError(t, err)
	defer f.Close()
	client, options := kubernetes.NewForConfigOrDie(f.Config(0)), metav1.ListOptions{ResourceVersion: version(0)}
	for _, events := range []watch.Interface{
		must(client.CoreV1().Nodes().Watch(t.Context(), options)), must(client.AppsV1().Deployments(Namespace).Watch(t.Context(), options)),
	} {
		last := version(0)
		for range 10 {
			event := <-events.ResultChan()
			require.Equal(t, watch.Modified, event.Type)
			require.Greater(t, event.Object.(object).GetResourceVersion(), last)
			last = event.Object.(object).GetResourceVersion()
		}
		events.Stop()
	}
}

func TestPodsThatShareNothing(t *testing.T) {
	images := map[string]bool{}
	for _, c := range newClusters(Options{Clusters: 2, Pods: 400, PodsPerTemplate: 1}, epoch) {
		for _, pod := range all[*corev1.Pod](t, c, "Pod", 0) {
			assert.Empty(t, pod.OwnerReferences)
			images[pod.Spec.Containers[0].Image] = true
		}
	}
	assert.Len(t, images, 400)
}

// A maker reuses its object, so a pod must not depend on those made before it.
func TestAPodDependsOnlyOnSeedAndState(t *testing.T) {
	options := Options{Clusters: 1, Pods: 1000, Seed: 3}
	c, twin := newClusters(options, epoch)[0], newClusters(options, epoch)[0]
	churn(c, 1000)
	for slot, pod := range all[*corev1.Pod](t, c, "Pod", c.now()) {
		alone := (&podMaker{cluster: twin}).build(slot, c.states[slot])
		require.Equal(t, must(alone.Marshal()), must(pod.Marshal()), pod.Name)
	}
	options.Seed++
	other := newClusters(options, epoch)[0]
	assert.NotEqual(t, twin.identityOf(0).uid, other.identityOf(0).uid)
}

func TestHistoryIsBounded(t *testing.T) {
	c := newClusters(Options{Clusters: 1, Pods: 50, History: 100}, epoch)[0]
	churn(c, 250)
	moment := c.now()
	then := all[*corev1.Pod](t, c, "Pod", moment)
	churn(c, 99)
	assert.Equal(t, then, all[*corev1.Pod](t, c, "Pod", moment))
	assert.NotEqual(t, then, all[*corev1.Pod](t, c, "Pod", c.now()))
	churn(c, 2)
	_, err := c.statesAt(moment, 0, 50)
	assert.True(t, apierrors.IsResourceExpired(err), err)
	_, _, err = c.since(moment, podBand, nil)
	assert.True(t, apierrors.IsResourceExpired(err), err)
	assert.Len(t, c.history, 100)
}

func TestUsage(t *testing.T) {
	c := newClusters(Options{Clusters: 1, Pods: 500}, epoch)[0]
	churn(c, 500)
	var running, sampled []string
	for _, pod := range all[*corev1.Pod](t, c, "Pod", c.now()) {
		if statuses := pod.Status.ContainerStatuses; len(statuses) > 0 && statuses[0].State.Running != nil {
			running = append(running, pod.Name+" "+labels.Set(pod.Labels).String())
		}
	}
	var ofPods, ofNodes int64
	for _, sample := range all[*metricsv1beta1.PodMetrics](t, c, "PodMetrics", c.now()) {
		sampled = append(sampled, sample.Name+" "+labels.Set(sample.Labels).String())
		for _, container := range sample.Containers {
			ofPods += container.Usage.Memory().Value()
		}
	}
	for _, sample := range all[*metricsv1beta1.NodeMetrics](t, c, "NodeMetrics", c.now()) {
		ofNodes += sample.Usage.Memory().Value()
	}
	assert.Equal(t, running, sampled)
	assert.True(t, ofPods < ofNodes && ofNodes < ofPods*3/2, "pods use %d, nodes %d", ofPods, ofNodes)
	s := c.sizesOf(0)[0]
	assert.NotEqual(t, c.usageOf(0, podState{}, 0, s, 0), c.usageOf(0, podState{}, 0, s, 15))
}

func TestBadOptions(t *testing.T) {
	for cause, o := range map[string]Options{
		"one cluster": {}, "negative": {Clusters: 1, Pods: -1}, "at most": {Clusters: 1, Pods: 2e6}, "finite": {Clusters: 1, Churn: math.Inf(1)},
	} {
		_, err := Start(o)
		assert.ErrorContains(t, err, cause)
	}
}

func TestStockInformerFollowsChurnAndAnOutage(t *testing.T) {
	f, err := Start(Options{Clusters: 1, Pods: 200, Churn: 300, History: 100})
	require.NoError(t, err)
	defer f.Close()
	client := kubernetes.NewForConfigOrDie(f.Config(0))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	informer := cache.NewSharedInformer(cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "pods", "", fields.Everything()), &corev1.Pod{}, 0)
	go informer.RunWithContext(ctx)
	require.Eventually(t, informer.HasSynced, patience, 10*time.Millisecond)
	await := func(changes uint64) {
		changes += f.Changes()
		require.Eventually(t, func() bool { return f.Changes() > changes }, patience, 10*time.Millisecond)
	}

	f.SetReachable(0, false)
	_, err = client.Discovery().RESTClient().Get().AbsPath("/version").MaxRetries(0).DoRaw(ctx)
	require.Error(t, err)
	await(150) // More than the history holds.
	f.SetReachable(0, true)
	await(500)
	f.SetChurn(0)

	list, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	require.NoError(t, err)
	require.Len(t, list.Items, 200)
	assert.Equal(t, version(int(f.Changes())), list.ResourceVersion)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		require.Len(t, informer.GetStore().ListKeys(), 200)
		for _, pod := range list.Items {
			held, found, _ := informer.GetStore().Get(&pod)
			require.True(t, found, pod.Name)
			require.Equal(t, must(pod.Marshal()), must(held.(*corev1.Pod).Marshal()))
		}
	}, patience, 100*time.Millisecond)
}

func BenchmarkObjects(b *testing.B) {
	c := newClusters(Options{Clusters: 1, Pods: 10_000}, epoch)[0]
	for _, k := range collections {
		if k.open == nil {
			continue
		}
		b.Run(strings.ToLower(k.kind), func(b *testing.B) {
			q := &request{cluster: c, kind: k}
			q.LabelSelector, q.FieldSelector = labels.Everything(), fields.Everything()
			var buffer []byte
			count, kind := 0, k.groupVersionKind()
			for b.Loop() {
				require.NoError(b, q.each(0, 0, func(_ int, o object) bool {
					buffer, count = asProtobuf{}.event(buffer[:0], watch.Added, kind, o), count+1
					return true
				}))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(count), "ns/object")
		})
	}
}
