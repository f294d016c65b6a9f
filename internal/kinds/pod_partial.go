package kinds

import (
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds/wire"
)

// perPodFields is what tells a pod from its siblings and from its earlier versions. No term, owner or load depends on it.
var perPodFields = wire.Fields{
	reflect.TypeFor[metav1.ObjectMeta](): {
		"Annotations", "CreationTimestamp", "DeletionGracePeriodSeconds", "DeletionTimestamp", "Finalizers", "Generation", "Name", "ResourceVersion", "UID",
	},
	reflect.TypeFor[corev1.PodSpec](): {"NodeName"},
	// Admission names the token's volume at random.
	reflect.TypeFor[corev1.Volume]():          {"Name"},
	reflect.TypeFor[corev1.PodStatus]():       {"Conditions", "Message", "NominatedNodeName", "ObservedGeneration", "Phase", "Reason"},
	reflect.TypeFor[corev1.ContainerStatus](): {"LastTerminationState", "Ready", "RestartCount", "Started", "State"},
}

// templateFields is the bulk of what only a pod's shape depends on, and its identity, which is read already.
var templateFields = wire.Fields{
	reflect.TypeFor[metav1.ObjectMeta](): {"Annotations", "GenerateName", "Labels", "Name", "Namespace", "OwnerReferences", "ResourceVersion", "UID"},
	reflect.TypeFor[corev1.PodSpec](): {
		"DNSPolicy", "DeprecatedServiceAccount", "ImagePullSecrets", "Overhead", "Resources", "SchedulerName", "ServiceAccountName", "Volumes",
	},
	reflect.TypeFor[corev1.Container](): {
		"Env", "EnvFrom", "Image", "ImagePullPolicy", "Resources", "TerminationMessagePath", "TerminationMessagePolicy",
	},
	reflect.TypeFor[corev1.PodStatus]():       {"AllocatedResources", "Resources"},
	reflect.TypeFor[corev1.ContainerStatus](): {"AllocatedResources", "Resources"},
}

// podMasks leave what settles a pod's shape, and what settles its state.
var podMasks = sync.OnceValues(func() (shared, state wire.Mask) {
	pod := reflect.TypeFor[corev1.Pod]()
	return wire.MaskOf(pod, unusedByRules, perPodFields), wire.MaskOf(pod, unusedByRules, templateFields)
})

// encodePod decodes only the state of a pod whose shape the packer knows.
func (k *Kind) encodePod(compressor *cache.Compressor, s *Partial) (*cache.Record, error) {
	sharedMask, _ := podMasks()
	var key cache.SharedKey
	if err := withMasked(sharedMask, s.body, func(left []byte) error { key = cache.SharedKeyOf(left); return nil }); err != nil {
		return nil, err
	}
	if shared := compressor.Lookup(key); shared != nil {
		if r, err := k.encodePodStatus(compressor, s, shared); r != nil || err != nil {
			return r, err
		}
	}
	var pod corev1.Pod
	r, err := k.encodeMasked(compressor, s, &pod)
	// The claim of an ephemeral volume is named after the pod and the volume.
	if err == nil && !awaitsResize(&pod) && !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil }) {
		compressor.Remember(key, r)
	}
	return r, err
}

var podPool = sync.Pool{New: func() any { return new(corev1.Pod) }}

// encodePodStatus returns nil if the pod cannot have that shape after all.
func (k *Kind) encodePodStatus(compressor *cache.Compressor, s *Partial, shared *cache.SharedFields) (*cache.Record, error) {
	pod := podPool.Get().(*corev1.Pod)
	defer podPool.Put(pod)
	// The decoder appends empty items, and then fills them in.
	*pod = corev1.Pod{
		Spec:   corev1.PodSpec{Containers: pod.Spec.Containers[:0]},
		Status: corev1.PodStatus{Conditions: pod.Status.Conditions[:0], ContainerStatuses: pod.Status.ContainerStatuses[:0]},
	}
	_, stateMask := podMasks()
	if err := withMasked(stateMask, s.body, pod.Unmarshal); err != nil || awaitsResize(pod) {
		return nil, err
	}
	draft := &cache.Record{SharedFields: shared}
	setIdentity(draft, s)
	podStatusFields(pod, draft)
	draft.Health = k.healthOf(pod).Health
	return compressor.CompressShared(draft, s.body), nil
}

// awaitsResize reports whether a pod has the one condition that its load depends on.
func awaitsResize(pod *corev1.Pod) bool { return podCondition(pod, corev1.PodResizePending).Type != "" }
