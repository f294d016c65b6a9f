package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// These ask the API server's watch cache, which spares etcd.
var (
	cachedList = metav1.ListOptions{ResourceVersion: "0"}
	cachedGet  = metav1.GetOptions{ResourceVersion: "0"}
)

// joiner answers the headline query with client-go alone.
type joiner struct {
	clusters clusters
	// pods is how many samples a whole answer rests on.
	pods int
}

// fetched is what one cluster has sent.
type fetched struct {
	podUsage  *metricsv1beta1.PodMetricsList
	nodeUsage *metricsv1beta1.NodeMetricsList
	pods      *corev1.PodList
	sets      *appsv1.ReplicaSetList
	nodes     *corev1.NodeList
}

// byLists lists everything at once and joins it. A ReplicaSet names its Deployment, so those are not listed.
func (j joiner) byLists(ctx context.Context) ([]heavyPod, error) {
	from, top, err := j.rank(ctx, true)
	for i := 0; err == nil && i < len(top); i++ {
		p := &top[i]
		f := from[p.Cluster.Name]
		var pod *corev1.Pod
		var set *appsv1.ReplicaSet
		var node *corev1.Node
		pod, err = find(f.pods.Items, p.NamespaceName, p.Name)
		if err != nil {
			break
		}
		set, err = find(f.sets.Items, pod.Namespace, metav1.GetControllerOf(pod).Name)
		if err != nil {
			break
		}
		node, err = find(f.nodes.Items, "", pod.Spec.NodeName)
		if err == nil {
			err = p.complete(f, set, node)
		}
	}
	return top, err
}

// byGets lists only usage, and gets what the heaviest pods need. It is the least work for this one question.
func (j joiner) byGets(ctx context.Context) ([]heavyPod, error) {
	from, top, err := j.rank(ctx, false)
	if err != nil {
		return nil, err
	}
	return top, each(ctx, len(top), func(ctx context.Context, i int) error {
		p := &top[i]
		kube := j.clusters[slices.IndexFunc(j.clusters, func(c *cluster) bool { return c.Name == p.Cluster.Name })].kube
		pod, err := kube.CoreV1().Pods(p.NamespaceName).Get(ctx, p.Name, cachedGet)
		if err != nil {
			return err
		}
		set, err := kube.AppsV1().ReplicaSets(pod.Namespace).Get(ctx, metav1.GetControllerOf(pod).Name, cachedGet)
		if err != nil {
			return err
		}
		node, err := kube.CoreV1().Nodes().Get(ctx, pod.Spec.NodeName, cachedGet)
		if err != nil {
			return err
		}
		return p.complete(from[p.Cluster.Name], set, node)
	})
}

// rank fetches from all clusters in parallel, and picks the heaviest pods.
func (j joiner) rank(ctx context.Context, withObjects bool) (map[string]*fetched, []heavyPod, error) {
	from := map[string]*fetched{}
	group, ctx := errgroup.WithContext(ctx)
	for _, c := range j.clusters {
		f, usage := &fetched{}, c.metrics.MetricsV1beta1()
		from[c.Name] = f
		group.Go(func() (err error) { f.podUsage, err = usage.PodMetricses("").List(ctx, cachedList); return err })
		group.Go(func() (err error) { f.nodeUsage, err = usage.NodeMetricses().List(ctx, cachedList); return err })
		if withObjects {
			group.Go(func() (err error) { f.pods, err = c.kube.CoreV1().Pods("").List(ctx, cachedList); return err })
			group.Go(func() (err error) { f.sets, err = c.kube.AppsV1().ReplicaSets("").List(ctx, cachedList); return err })
			group.Go(func() (err error) { f.nodes, err = c.kube.CoreV1().Nodes().List(ctx, cachedList); return err })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	all := make([]heavyPod, 0, j.pods)
	for name, f := range from {
		for _, sample := range f.podUsage.Items {
			p := heavyPod{Name: sample.Name, NamespaceName: sample.Namespace}
			p.Cluster.Name = name
			for _, container := range sample.Containers {
				p.Usage.Memory.Used += float64(container.Usage.Memory().Value())
			}
			all = append(all, p)
		}
	}
	if len(all) != j.pods {
		return nil, nil, fmt.Errorf("the metrics API has samples of %d of %d pods", len(all), j.pods)
	}
	slices.SortFunc(all, heaviestFirst)
	return from, all[:min(topPods, len(all))], nil
}

func heaviestFirst(a, b heavyPod) int {
	if order := cmp.Compare(b.Usage.Memory.Used, a.Usage.Memory.Used); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Cluster.Name, b.Cluster.Name), cmp.Compare(a.NamespaceName, b.NamespaceName), cmp.Compare(a.Name, b.Name))
}

func (p *heavyPod) complete(f *fetched, set *appsv1.ReplicaSet, node *corev1.Node) error {
	sample, err := find(f.nodeUsage.Items, "", node.Name)
	if err != nil {
		return err
	}
	owner := metav1.GetControllerOf(set)
	p.Workload.Kind, p.Workload.Name, p.Node.Name = owner.Kind, owner.Name, node.Name
	p.Node.Usage.Memory.Percent = 100 * float64(sample.Usage.Memory().Value()) / float64(node.Status.Allocatable.Memory().Value())
	return nil
}

// find scans, which for so few lookups is quicker than building a map.
func find[T any, P interface {
	*T
	metav1.Object
}](items []T, namespace, name string) (*T, error) {
	for i := range items {
		if item := P(&items[i]); item.GetName() == name && item.GetNamespace() == namespace {
			return item, nil
		}
	}
	return nil, fmt.Errorf("no %T is called %s", P(nil), name)
}
