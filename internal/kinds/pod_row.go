package kinds

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// podRow is the STATUS, READY and RESTARTS of a pod in the API server's table.
type podRow struct {
	status                 string
	ready, total, restarts int32
}

func podRowOf(pod *corev1.Pod) podRow {
	row := podRow{status: cmp.Or(pod.Status.Reason, string(pod.Status.Phase)), total: int32(len(pod.Spec.Containers))}
	if podCondition(pod, corev1.PodScheduled).Reason == corev1.PodReasonSchedulingGated {
		row.status = corev1.PodReasonSchedulingGated
	}
	for i := range pod.Spec.InitContainers {
		if isSidecar(&pod.Spec.InitContainers[i]) {
			row.total++
		}
	}
	sidecarRestarts, done := row.readInitContainers(pod)
	if done || podCondition(pod, corev1.PodInitialized).Status == corev1.ConditionTrue {
		// The restarts of plain init containers count only until the pod is initialized.
		row.restarts = sidecarRestarts
		row.readAppContainers(pod)
	}
	switch {
	case pod.DeletionTimestamp == nil:
	case pod.Status.Reason == nodeLost:
		row.status = "Unknown"
	case !isFinished(pod):
		row.status = terminating
	}
	return row
}

// readInitContainers reads the init containers up to the first that blocks the pod's start.
func (row *podRow) readInitContainers(pod *corev1.Pod) (sidecarRestarts int32, done bool) {
	for i, s := range pod.Status.InitContainerStatuses {
		sidecar := isSidecar(containerNamed(pod.Spec.InitContainers, s.Name))
		row.restarts += s.RestartCount
		if sidecar {
			sidecarRestarts += s.RestartCount
		}
		exit, waiting := s.State.Terminated, waitingReason(s)
		switch {
		case exit != nil && exit.ExitCode == 0:
			continue
		case sidecar && ptr.Deref(s.Started, false):
			if s.Ready {
				row.ready++
			}
			continue
		case exit != nil:
			row.status = "Init:" + exitReason(exit)
		case waiting != "" && waiting != "PodInitializing":
			row.status = "Init:" + waiting
		default:
			row.status = fmt.Sprintf("Init:%d/%d", i, len(pod.Spec.InitContainers))
		}
		return sidecarRestarts, false
	}
	return sidecarRestarts, true
}

// readAppContainers takes the status from the first container that is waiting or has exited.
func (row *podRow) readAppContainers(pod *corev1.Pod) {
	var failure string
	var serving bool
	for _, s := range slices.Backward(pod.Status.ContainerStatuses) {
		row.restarts += s.RestartCount
		switch exit := s.State.Terminated; {
		case waitingReason(s) != "":
			row.status = waitingReason(s)
		case exit != nil:
			row.status = exitReason(exit)
			if exit.ExitCode != 0 {
				failure = row.status
			}
		case s.Ready && s.State.Running != nil:
			serving = true
			row.ready++
		}
	}
	switch {
	case row.status != "Completed":
	case serving && podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue:
		row.status = "Running"
	case failure != "":
		// Kubernetes 1.34 lacks this case, and prints Completed for a pod that failed.
		row.status = failure
	case serving:
		row.status = "NotReady"
	}
}

func waitingReason(s corev1.ContainerStatus) string {
	if s.State.Waiting == nil {
		return ""
	}
	return s.State.Waiting.Reason
}

func exitReason(exit *corev1.ContainerStateTerminated) string {
	switch {
	case exit.Reason != "":
		return exit.Reason
	case exit.Signal != 0:
		return fmt.Sprintf("Signal:%d", exit.Signal)
	default:
		return fmt.Sprintf("ExitCode:%d", exit.ExitCode)
	}
}
