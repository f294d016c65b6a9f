package sim

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (m *podMaker) leavePending() {
	pod, nodes := &m.pod, strconv.Itoa(m.nodes)
	pod.Spec.NodeName = ""
	delete(pod.Annotations, sandboxAnnotation)
	delete(pod.Annotations, addressAnnotation)
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: m.template.qos, Conditions: []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, LastTransitionTime: pod.CreationTimestamp,
		Reason: corev1.PodReasonUnschedulable, Message: "0/" + nodes + " nodes are available: " + nodes + " Insufficient memory.",
	}}}
	m.signStatus("kube-scheduler", pod.CreationTimestamp, schedulerFields)
}

func (m *podMaker) signStatus(manager string, at metav1.Time, fields []byte) {
	entry := &m.pod.ManagedFields[1]
	entry.Manager, *entry.Time, entry.FieldsV1.Raw = manager, at, fields //nolint:staticcheck // SetRawBytes would copy them for every pod.
}

// timeline is what has happened to a pod on a node. Its times are in seconds since the start.
type timeline struct {
	behavior               behavior
	born, started, changed int
	// restarts are those of the first container.
	restarts int
	ready    bool
}

func courseOf(d *random, f behavior, born int, state podState) timeline {
	c := timeline{behavior: f, born: born, started: born, restarts: int(state.restarts), ready: f == running && !state.unready}
	delay, earlier := 1+d.intn(20), pick(d, []int{0, 0, 0, 0, 0, 0, 0, 0, 1, 3})
	// A pod that replaces another starts at once, or its times would lie ahead.
	if state.life == 0 {
		c.started, c.restarts = born+delay, c.restarts+earlier
	}
	if f == crashing {
		c.restarts += 5 + delay
	}
	c.changed = int(state.changed)
	if state.life == 0 && state.changed == 0 {
		c.changed = c.started + delay
	}
	return c
}

// run puts the pod on a node, and writes what its kubelet reports.
func (m *podMaker) run(d *random, node int, c timeline) {
	pod, host := &m.pod, &m.machines[node]
	ip := host.subnet + strconv.Itoa(2+d.intn(253))
	old := pod.Status
	pod.Spec.NodeName = host.name
	pod.Annotations[sandboxAnnotation], pod.Annotations[addressAnnotation] = d.hex("", 64), ip+"/32"
	pod.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, QOSClass: m.template.qos, StartTime: &pod.CreationTimestamp,
		PodIP: ip, PodIPs: append(old.PodIPs[:0], corev1.PodIP{IP: ip}),
		HostIP: host.ip, HostIPs: append(old.HostIPs[:0], corev1.HostIP{IP: host.ip}),
		ContainerStatuses:     slices.Grow(old.ContainerStatuses[:0], 3)[:len(pod.Spec.Containers)],
		InitContainerStatuses: slices.Grow(old.InitContainerStatuses[:0], 1)[:len(pod.Spec.InitContainers)],
	}
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: m.at(c.changed)}
	switch {
	case c.behavior == completed:
		pod.Status.Phase, ready.Status, ready.Reason = corev1.PodSucceeded, corev1.ConditionFalse, "PodCompleted"
	case !c.ready:
		ready.Status, ready.Reason = corev1.ConditionFalse, "ContainersNotReady"
		ready.Message = "containers with unready status: [" + m.template.name + "]"
	}
	containersReady := ready
	containersReady.Type = corev1.ContainersReady
	pod.Status.Conditions = append(old.Conditions[:0], //nolint:gocritic // It reuses the last pod's room.
		corev1.PodCondition{Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionTrue, LastTransitionTime: m.at(c.started)},
		corev1.PodCondition{Type: corev1.PodInitialized, Status: corev1.ConditionTrue, LastTransitionTime: m.at(c.born)},
		ready, containersReady,
		corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: m.at(c.born)},
	)
	for i := range pod.Spec.InitContainers {
		done := timeline{behavior: completed, started: c.born, changed: c.started, ready: true}
		m.reportContainer(d.next(), &pod.Spec.InitContainers[i], &pod.Status.InitContainerStatuses[i], m.template.imageIDs[len(pod.Spec.Containers)+i], done)
	}
	for i := range pod.Spec.Containers {
		m.reportContainer(d.next(), &pod.Spec.Containers[i], &pod.Status.ContainerStatuses[i], m.template.imageIDs[i], c)
		c.restarts, c.ready = 0, c.behavior != completed
		if c.behavior == crashing {
			c.behavior = running
		}
	}
	m.kubelet = m.kubelet[:0].add(kubeletFields, ip, kubeletFieldsEnd)
	m.signStatus("kubelet", m.at(c.changed), m.kubelet)
}

func (m *podMaker) reportContainer(seed uint64, spec *corev1.Container, status *corev1.ContainerStatus, imageID string, c timeline) {
	id := func(run int) string {
		d := roll(seed, forRun, uint64(run))
		return d.hex("containerd://", 64)
	}
	ended := func(run int, code int32, reason string) *corev1.ContainerStateTerminated {
		return &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, StartedAt: m.at(c.started), FinishedAt: m.at(c.changed), ContainerID: id(run)}
	}
	mounts := status.VolumeMounts[:0]
	for _, mount := range spec.VolumeMounts {
		mounts = append(mounts, corev1.VolumeMountStatus{Name: mount.Name, MountPath: mount.MountPath, ReadOnly: true, RecursiveReadOnly: notRecursive})
	}
	*status = corev1.ContainerStatus{
		Name: spec.Name, Image: spec.Image, ImageID: imageID, ContainerID: id(c.restarts),
		Ready: c.ready, Started: new(c.behavior == running), RestartCount: int32(c.restarts), VolumeMounts: mounts,
	}
	since := c.started
	if c.restarts > 0 {
		status.LastTerminationState.Terminated, since = ended(c.restarts-1, 1, "Error"), c.changed
	}
	switch c.behavior {
	case completed:
		status.State.Terminated = ended(c.restarts, 0, "Completed")
	case crashing:
		status.State.Waiting = &corev1.ContainerStateWaiting{
			Reason:  "CrashLoopBackOff",
			Message: "back-off 5m0s restarting failed container=" + spec.Name + " pod=" + m.pod.Name + "_" + m.pod.Namespace + "(" + string(m.pod.UID) + ")",
		}
	default:
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: m.at(since)}
	}
}

var notRecursive = new(corev1.RecursiveReadOnlyDisabled)
