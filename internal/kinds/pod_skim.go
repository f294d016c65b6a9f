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

// personal is what tells a pod from its siblings and from its earlier versions. No term, owner or load depends on it.
var personal = wire.Fields{
	reflect.TypeFor[metav1.ObjectMeta](): {
		"Annotations", "CreationTimestamp", "DeletionGracePeriodSeconds", "DeletionTimestamp", "Finalizers", "Generation", "Name", "ResourceVersion", "UID",
	},
	reflect.TypeFor[corev1.PodSpec](): {"NodeName"},
	// Admission names the token's volume at random.
	reflect.TypeFor[corev1.Volume]():          {"Name"},
	reflect.TypeFor[corev1.PodStatus]():       {"Conditions", "Message", "NominatedNodeName", "ObservedGeneration", "Phase", "Reason"},
	reflect.TypeFor[corev1.ContainerStatus](): {"LastTerminationState", "Ready", "RestartCount", "Started", "State"},
}

// shaping is the bulk of what only a pod's shape depends on, and its identity, which is read already.
var shaping = wire.Fields{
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
var podMasks = sync.OnceValues(func() (shape, state wire.Mask) {
	pod := reflect.TypeFor[corev1.Pod]()
	return wire.MaskOf(pod, unread, personal), wire.MaskOf(pod, unread, shaping)
})

// packPod decodes only the state of a pod whose shape the packer knows.
func (k *Kind) packPod(packer *cache.Compressor, s *Partial) (*cache.Record, error) {
	shapeMask, _ := podMasks()
	var gist cache.SharedKey
	if err := withMasked(shapeMask, s.body, func(left []byte) error { gist = cache.SharedKeyOf(left); return nil }); err != nil {
		return nil, err
	}
	if shape := packer.Lookup(gist); shape != nil {
		if r, err := k.packPodState(packer, s, shape); r != nil || err != nil {
			return r, err
		}
	}
	var pod corev1.Pod
	r, err := k.decodeAndPack(packer, s, &pod)
	// The claim of an ephemeral volume is named after the pod and the volume.
	if err == nil && !awaitsResize(&pod) && !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil }) {
		packer.Remember(gist, r)
	}
	return r, err
}

var sparePods = sync.Pool{New: func() any { return new(corev1.Pod) }}

// packPodState returns nil if the pod cannot have that shape after all.
func (k *Kind) packPodState(packer *cache.Compressor, s *Partial, shape *cache.SharedFields) (*cache.Record, error) {
	pod := sparePods.Get().(*corev1.Pod)
	defer sparePods.Put(pod)
	// The decoder appends empty items, and then fills them in.
	*pod = corev1.Pod{
		Spec:   corev1.PodSpec{Containers: pod.Spec.Containers[:0]},
		Status: corev1.PodStatus{Conditions: pod.Status.Conditions[:0], ContainerStatuses: pod.Status.ContainerStatuses[:0]},
	}
	_, stateMask := podMasks()
	if err := withMasked(stateMask, s.body, pod.Unmarshal); err != nil || awaitsResize(pod) {
		return nil, err
	}
	draft := &cache.Record{SharedFields: shape}
	identify(draft, s)
	describePodState(pod, draft)
	draft.Health = k.judge(pod).health
	return packer.CompressShared(draft, s.body), nil
}

// awaitsResize reports whether a pod has the one condition that its load depends on.
func awaitsResize(pod *corev1.Pod) bool { return podCondition(pod, corev1.PodResizePending).Type != "" }
