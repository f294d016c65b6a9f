package fakefleet

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// Random objects draw on few values, so that they often tie, collide and refer to each other.
var (
	Namespaces = []string{"a", "a-b", "b"}
	Names      = []string{"k", "l", "m", "mm", "n"}
	Images     = []string{"web:1", "web:2", "host:5000/db"}
)

// Pick draws one of the values.
func Pick[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "pick") }

// Amount returns so many millicores and bytes.
func Amount(millicores, bytes int64) cache.Amount {
	return cache.Amount{
		cache.NewQuantity(*resource.NewMilliQuantity(millicores, resource.DecimalSI)),
		cache.NewQuantity(*resource.NewQuantity(bytes, resource.DecimalSI)),
	}
}

// CoreKinds and EdgeKinds are what [Fleet.Mutate] can make.
var (
	CoreKinds = []*kinds.Kind{kinds.Pod, kinds.Pod, kinds.Pod, kinds.Node, kinds.Namespace, kinds.Deployment, kinds.ReplicaSet, kinds.StatefulSet}
	EdgeKinds = []*kinds.Kind{
		kinds.Service, kinds.EndpointSlice, kinds.Ingress, kinds.ConfigMap, kinds.PersistentVolumeClaim, kinds.PersistentVolume,
		kinds.PodDisruptionBudget, kinds.HorizontalPodAutoscaler, kinds.Event,
	}
)

// Mutate makes one random change to an object of one of the kinds, or to pods' usage.
func (f *Fleet) Mutate(t *rapid.T, among []*kinds.Kind) {
	c, kind := Pick(t, f.Clusters...), Pick(t, among...)
	o := c.Random(t, kind)
	switch rapid.IntRange(0, 11).Draw(t, "action") {
	case 8:
		c.Delete(kind, KeyOf(o))
	case 9:
		c.Delete(kind, KeyOf(o))
		c.Put(o)
	case 10:
		c.Relist(kind, KeyOf(o))
	case 11:
		c.RandomUsage(t)
	default:
		c.Put(o)
	}
}

// RandomUsage publishes random usage for most pods.
func (c *Cluster) RandomUsage(t *rapid.T) {
	used := map[cache.Key]cache.Amount{{Namespace: "a", Name: "gone"}: Amount(5, 5)}
	for _, pod := range c.Objects(kinds.Pod) {
		if size := Pick[int64](t, 1, 2, 3, 0, -1); size >= 0 {
			used[KeyOf(pod)] = Amount(Pick[int64](t, 0, 1, 2), size)
		}
	}
	c.SetUsage(kinds.Pod, used)
}

func randomLabels(t *rapid.T) map[string]string {
	return Pick(t, map[string]string{"app": "x"}, map[string]string{"app": "y"}, map[string]string{"app": "x", "tier": "web"}, nil)
}

// Random returns a random object of a kind, which may be owned by one of the cluster's. It does not write it.
func (c *Cluster) Random(t *rapid.T, kind *kinds.Kind) kinds.Object {
	o := kind.New()
	o.SetName(Pick(t, Names...))
	if kind == kinds.Namespace {
		o.SetName(Pick(t, Namespaces...))
	} else if kind.Namespaced {
		o.SetNamespace(Pick(t, Namespaces...))
	}
	o.SetLabels(randomLabels(t))
	o.SetCreationTimestamp(metav1.NewTime(time.Unix(Pick[int64](t, 100, 200, 300), 0)))
	ownerKind := Pick(t, kinds.ReplicaSet, kinds.Deployment, kinds.StatefulSet, kinds.Node)
	owner := c.objects[ownerKind][cache.Key{Namespace: o.GetNamespace(), Name: Pick(t, Names...)}]
	if owner != nil && kind.Namespaced && kind != kinds.Event && (kind != ownerKind || owner.GetName() != o.GetName()) {
		o.SetOwnerReferences([]metav1.OwnerReference{{
			APIVersion: ownerKind.APIVersion(), Kind: ownerKind.Kind, Name: owner.GetName(), UID: owner.GetUID(),
			Controller: new(Pick(t, true, true, false)),
		}})
	}
	fillCore(t, o)
	fillEdges(t, o)
	return o
}

func fillCore(t *rapid.T, o kinds.Object) {
	switch o := o.(type) {
	case *corev1.Pod:
		o.Spec = randomTemplate(t).Spec
		o.Spec.NodeName = Pick(t, "k", "l", "")
		o.Status.Phase = Pick(t, corev1.PodRunning, corev1.PodRunning, corev1.PodPending, corev1.PodSucceeded)
		status := corev1.ContainerStatus{Name: "app", RestartCount: Pick[int32](t, 0, 1, 2)}
		if Pick(t, true, true, false) {
			status.Ready, status.State.Running = true, &corev1.ContainerStateRunning{}
			o.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		} else {
			status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}
		}
		o.Status.ContainerStatuses = []corev1.ContainerStatus{status}
	case *corev1.Node:
		o.Spec.Unschedulable = Pick(t, false, true)
		o.Status.Allocatable = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(Pick(t, "10", "20"))}
	case *appsv1.Deployment:
		o.Spec.Template, o.Spec.Replicas = randomTemplate(t), new(Pick[int32](t, 0, 1))
	case *appsv1.ReplicaSet:
		o.Spec.Template = randomTemplate(t)
	case *appsv1.StatefulSet:
		o.Spec.Template = randomTemplate(t)
	}
}

func randomTemplate(t *rapid.T) corev1.PodTemplateSpec {
	container := corev1.Container{Name: "app", Image: Pick(t, Images...)}
	container.Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(Pick(t, "0", "1", "2"))}
	if limit := Pick(t, "2", "4", ""); limit != "" {
		container.Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(limit)}
	}
	named := corev1.LocalObjectReference{Name: Pick(t, Names...)}
	volume := Pick(t,
		corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: named}},
		corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: named.Name}})
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: randomLabels(t)},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{container}, Volumes: []corev1.Volume{{Name: "v", VolumeSource: volume}}},
	}
}

func fillEdges(t *rapid.T, o kinds.Object) {
	switch o := o.(type) {
	case *corev1.Service:
		o.Spec.Selector = randomLabels(t)
	case *policyv1.PodDisruptionBudget:
		o.Spec.Selector = &metav1.LabelSelector{MatchLabels: randomLabels(t)}
	case *discoveryv1.EndpointSlice:
		o.Labels = map[string]string{discoveryv1.LabelServiceName: Pick(t, Names...)}
		o.Endpoints = []discoveryv1.Endpoint{{TargetRef: randomPodReference(t)}}
	case *networkingv1.Ingress:
		o.Spec.DefaultBackend = &networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: Pick(t, Names...)}}
	case *corev1.PersistentVolumeClaim:
		o.Spec.VolumeName = Pick(t, Names...)
	case *autoscalingv2.HorizontalPodAutoscaler:
		o.Spec.ScaleTargetRef = autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: Pick(t, Names...)}
	case *corev1.Event:
		o.InvolvedObject = *randomPodReference(t)
	}
}

func randomPodReference(t *rapid.T) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: Pick(t, Namespaces...), Name: Pick(t, Names...)}
}
