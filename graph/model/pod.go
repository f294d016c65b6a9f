package model

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetgraph/fleetgraph/internal/view/edges"
	"github.com/fleetgraph/fleetgraph/internal/view/usage"
)

// PodSpec is a pod or a pod template.
type PodSpec interface{ Containers() []*Container }

// StatusText returns kubectl's STATUS column.
func (m *Pod) StatusText() string { return m.obj.Status }

// ReadyText returns kubectl's READY column.
func (m *Pod) ReadyText() string {
	return strconv.Itoa(int(m.obj.Ready)) + "/" + strconv.Itoa(int(m.obj.Desired))
}

// Restarts returns kubectl's RESTARTS column.
func (m *Pod) Restarts() int32 { return m.obj.Restarts }

// NodeName names the node that the pod is bound to.
func (m *Pod) NodeName() *string { return optional(m.obj.Node) }

// Node returns the node that the pod is bound to.
func (m *Pod) Node() (*ClusterNode, error) { return Maybe(NewClusterNode)(edges.Node(m.obj)) }

// Workload returns the topmost workload that controls the pod.
func (m *Pod) Workload() (Workload, error) { return Maybe(NewWorkload)(m.obj.Workload()) }

// Usage adds up the pod's containers.
func (m *Pod) Usage() *usage.Usage { return usage.Of(m.obj) }

// EphemeralContainers returns the debugging containers, as containers like any other.
func (m *Pod) EphemeralContainers() []*Container {
	return each(m.src().Spec.EphemeralContainers, func(c *corev1.EphemeralContainer) *Container {
		return newContainer(&m.resource, (*corev1.Container)(&c.EphemeralContainerCommon))
	})
}

// Status returns what the node reports of the container, or nil.
func (m *Container) Status() *ContainerStatus {
	pod, ok := m.of.body().(*corev1.Pod)
	if !ok {
		return nil
	}
	all := &pod.Status
	for _, statuses := range [][]corev1.ContainerStatus{all.ContainerStatuses, all.InitContainerStatuses, all.EphemeralContainerStatuses} {
		if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == m.src.Name }); i >= 0 {
			return newContainerStatus(m.of, &statuses[i])
		}
	}
	return nil
}

// Usage returns the container's share of its pod's usage, and nil in a template.
func (m *Container) Usage() *usage.Usage {
	if pod, ok := m.of.body().(*corev1.Pod); ok {
		return usage.OfContainer(m.of.obj, pod, m.src.Name)
	}
	return nil
}

// Type names the volume's source.
func (m *Volume) Type() *string { return chosenSource(m.src.VolumeSource) }

// chosenSource returns the JSON name of the one pointer that is set in a struct of alternatives.
func chosenSource(alternatives any) *string {
	for field, value := range reflect.ValueOf(alternatives).Fields() {
		if !value.IsZero() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			return &name
		}
	}
	return nil
}
