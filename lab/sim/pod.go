package sim

import (
	"iter"
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// behavior is how every pod in one slot fares, so that the status of their workload stays true.
type behavior uint8

const (
	running behavior = iota
	pending
	crashing
	completed
)

func (c *cluster) behaviorOf(index, slot int) behavior {
	kind := c.apps[index].kind
	if kind == job {
		if d := c.roll(forBehavior, -1-index); d.percent(50) {
			return completed
		}
		return running
	}
	switch d := c.roll(forBehavior, slot); d.intn(64) {
	case 0:
		return crashing
	case 1:
		if kind != daemonSet {
			return pending
		}
	}
	return running
}

// rollPod returns a generator for one pod of those that a slot has had.
func (c *cluster) rollPod(purpose uint64, slot int, state podState) random {
	return c.roll(purpose, slot<<16|int(state.life))
}

// podName gives each slot its own range of suffixes, so that names are unique and in the order of the slots.
func (c *cluster) podName(id *identity, slot int, state podState) string {
	ordinal := slot - id.first
	if id.kind == statefulSet {
		return id.prefix + strconv.Itoa(ordinal)
	}
	d, width := c.roll(forName, slot), suffixes/id.pods
	const stride = 1_000_003 // A prime, so that a name is slow to come back.
	return suffixed(id.prefix, ordinal*width+(d.intn(width)+int(state.life)*stride)%width)
}

// nodeOf returns the index of the node that a pod is on, unless it is pending.
func (c *cluster) nodeOf(a *app, slot int, state podState) int {
	if a.kind == daemonSet {
		return slot - a.first
	}
	d := c.rollPod(forPlace, slot, state)
	return d.intn(c.nodes)
}

// The network plugin gives each pod on a node these annotations, with values of its own.
const (
	sandboxAnnotation = "cni.projectcalico.org/containerID"
	addressAnnotation = "cni.projectcalico.org/podIP"
)

// What admission adds to every pod.
var (
	tokenSource = corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{DefaultMode: new(int32(0o644)), Sources: []corev1.VolumeProjection{
		{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(int64(3607))}},
		{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"}, Items: []corev1.KeyToPath{{Key: "ca.crt", Path: "ca.crt"}},
		}},
		{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{
			{Path: "namespace", FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.namespace"}},
		}}},
	}}}
	tolerations = []corev1.Toleration{
		{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))},
		{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))},
	}
)

func ownedBy(apiVersion, kind, name string, uid types.UID) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: uid, Controller: new(true), BlockOwnerDeletion: new(true)}}
}

// podMaker builds pods. It rewrites one object, and only what differs from the sibling before,
// so a pod is valid until the next is made.
type podMaker struct {
	*cluster
	template *template
	pod      corev1.Pod
	kubelet  fieldSet
}

// load fills in what an app's pods have in common.
func (m *podMaker) load(index int) {
	t := m.templateOf(index)
	m.template = t
	meta := metav1.ObjectMeta{Namespace: t.namespace, GenerateName: t.prefix, Generation: 1, Labels: t.labels, Annotations: maps.Clone(t.annotations)}
	meta.Annotations[sandboxAnnotation], meta.Annotations[addressAnnotation] = "", ""
	manager, owner := "kube-controller-manager", t.ownerUID
	switch t.kind {
	case deployment:
		meta.OwnerReferences = ownedBy("apps/v1", "ReplicaSet", t.name+"-"+t.revision, owner)
	case statefulSet:
		meta.OwnerReferences = ownedBy("apps/v1", "StatefulSet", t.name, owner)
		meta.Labels = maps.Clone(t.labels)
		labelOrdinal(meta.Labels, "", 0)
	case daemonSet:
		meta.OwnerReferences = ownedBy("apps/v1", "DaemonSet", t.name, owner)
	case job:
		meta.OwnerReferences = ownedBy("batch/v1", "Job", t.name, owner)
	case noController:
		manager, owner = "pipeline-runner", ""
	}
	fields := newFieldSet().add(`{`).metadata(meta.Annotations, meta.Labels, true, owner).add(`,`).podSpec(&t.spec, true).add(`}`)
	meta.ManagedFields = []metav1.ManagedFieldsEntry{managed(manager, "v1", "", metav1.Time{}, fields), managed("", "v1", "status", metav1.Time{}, nil)}

	spec := t.spec
	spec.Tolerations, spec.Priority, spec.EnableServiceLinks = tolerations, new(int32(0)), new(true)
	spec.PreemptionPolicy = new(corev1.PreemptLowerPriority)
	spec.Volumes = append(spec.Volumes, corev1.Volume{VolumeSource: tokenSource})
	for container := range containersOf(&spec) {
		container.VolumeMounts = append(container.VolumeMounts,
			corev1.VolumeMount{MountPath: "/var/run/secrets/kubernetes.io/serviceaccount", ReadOnly: true})
	}
	m.pod.ObjectMeta, m.pod.Spec = meta, spec
}

// containersOf yields the init containers too.
func containersOf(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [...][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

func labelOrdinal(labels map[string]string, pod string, ordinal int) {
	labels["statefulset.kubernetes.io/pod-name"], labels["apps.kubernetes.io/pod-index"] = pod, strconv.Itoa(ordinal)
}

// bornAt returns when a pod was created, in seconds since the start: with its app, or at some time since.
func (c *cluster) bornAt(id *identity, slot int, state podState) int {
	if state.life > 0 {
		return int(state.born)
	}
	d := c.roll(forPlace, -1-slot)
	return id.created + d.intn(pick(&d, []int{120, -id.created - 600}))
}

func (m *podMaker) build(slot int, state podState) *corev1.Pod {
	if t := m.template; t == nil || slot < t.first || slot >= t.first+t.pods {
		m.load(m.appOf(slot))
	}
	t, pod, d := m.template, &m.pod, m.rollPod(forPod, slot, state)
	born := m.bornAt(&t.identity, slot, state)
	pod.Name, pod.UID, pod.CreationTimestamp = m.podName(&t.identity, slot, state), d.uid(), m.at(born)
	pod.ResourceVersion = oldVersion(&d)
	if state.change > 0 {
		pod.ResourceVersion = version(int(state.change))
	}
	*pod.ManagedFields[0].Time = pod.CreationTimestamp
	if t.kind == statefulSet {
		pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, t.name
		labelOrdinal(pod.Labels, pod.Name, slot-t.first)
	}
	token := suffixed("kube-api-access-", d.intn(suffixes))
	pod.Spec.Volumes[len(pod.Spec.Volumes)-1].Name = token
	for container := range containersOf(&pod.Spec) {
		container.VolumeMounts[len(container.VolumeMounts)-1].Name = token
	}
	if behavior := m.behaviorOf(t.index, slot); behavior == pending {
		m.leavePending()
	} else {
		m.run(&d, m.nodeOf(t.app, slot, state), courseOf(&d, behavior, born, state))
	}
	return pod
}
