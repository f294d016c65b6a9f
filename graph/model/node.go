package model

import (
	"maps"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view/usage"
)

// StatusText returns kubectl's STATUS column.
func (m *ClusterNode) StatusText() string { return m.obj.Status }

// Roles returns kubectl's ROLES column.
func (m *ClusterNode) Roles() []string { return kinds.NodeRoles(m.src()) }

// IsWorker reports whether the node is meant for ordinary pods.
func (m *ClusterNode) IsWorker() bool { return kinds.IsWorker(m.src()) }

// Usage returns what the node uses, and what its pods reserve.
func (m *ClusterNode) Usage() *usage.Usage { return usage.Of(m.obj) }

func (m *ClusterNode) nodeResource(name corev1.ResourceName) *NodeResource {
	return &NodeResource{name, &m.src().Status, sync.OnceValues(func() (float64, error) { return usage.Allocated(m.obj, string(name)) })}
}

// PodSlots returns how many pods the node takes and has.
func (m *ClusterNode) PodSlots() *NodeResource { return m.nodeResource(corev1.ResourcePods) }

// ExtendedResources returns what the node offers under a domain other than Kubernetes' own.
func (m *ClusterNode) ExtendedResources() []*NodeResource {
	status := &m.src().Status
	offered := corev1.ResourceList{}
	maps.Copy(offered, status.Capacity)
	maps.Copy(offered, status.Allocatable)
	maps.DeleteFunc(offered, func(name corev1.ResourceName, _ apiresource.Quantity) bool {
		return !strings.Contains(string(name), "/") || strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
	})
	return eachEntry(offered, func(name corev1.ResourceName, _ apiresource.Quantity) *NodeResource {
		return m.nodeResource(name)
	})
}

// NodeResource is how much of one countable resource a node has, and how much is taken.
type NodeResource struct {
	name      corev1.ResourceName
	status    *corev1.NodeStatus
	allocated func() (float64, error)
}

// Name returns the resource's name.
func (m *NodeResource) Name() string { return string(m.name) }

// Capacity returns all that the node has.
func (m *NodeResource) Capacity() *float64 { return amount(m.status.Capacity, m.name) }

// Allocatable returns what pods can take.
func (m *NodeResource) Allocatable() *float64 { return amount(m.status.Allocatable, m.name) }

// Used returns what the node's pods take. It fails unless all of them are known.
func (m *NodeResource) Used() (*float64, error) {
	allocated, err := m.allocated()
	if err != nil {
		return nil, err
	}
	return &allocated, nil
}

// Percent returns what is taken against what is allocatable.
func (m *NodeResource) Percent() (*float64, error) {
	used, err := m.Used()
	return percent(used, m.Allocatable()), err
}
