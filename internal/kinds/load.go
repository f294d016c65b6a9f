package kinds

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/fleetgraph/fleetgraph/cache"
)

// asScheduler counts resources as the scheduler does: during an in-place
// resize, the greater of what is asked for and what is held.
var asScheduler = resourcehelper.PodResourcesOptions{
	UseStatusResources: true,
	InPlacePodLevelResourcesVerticalScalingEnabled: true,
}

// metricNames is indexed by [cache.Metric].
var metricNames = [...]corev1.ResourceName{cache.CPU: corev1.ResourceCPU, cache.Memory: corev1.ResourceMemory}

func podLoad(pod *corev1.Pod) *cache.Load {
	requests, limits := resourcehelper.PodRequests(pod, asScheduler), resourcehelper.PodLimits(pod, asScheduler)
	load := &cache.Load{Requests: AmountOf(requests), Limits: AmountOf(limits)}
	for metric, name := range metricNames {
		load.Unbounded[metric] = isUnbounded(&pod.Spec, name)
	}
	load.Other = otherResources(func(name corev1.ResourceName) cache.Resource {
		return cache.Resource{Requests: cache.NewQuantity(requests[name]), Limits: cache.NewQuantity(limits[name]), Bounded: !isUnbounded(&pod.Spec, name)}
	}, requests, limits)
	return load
}

func nodeLoad(node *corev1.Node) *cache.Load {
	offered := node.Status.Allocatable
	return &cache.Load{Allocatable: AmountOf(offered), Other: otherResources(func(name corev1.ResourceName) cache.Resource {
		return cache.Resource{Allocatable: cache.NewQuantity(offered[name])}
	}, offered)}
}

// otherResources reads each resource that some lists name, except CPU and memory.
func otherResources(read func(corev1.ResourceName) cache.Resource, lists ...corev1.ResourceList) cache.Resources {
	var other map[string]cache.Resource
	for _, list := range lists {
		for name := range list {
			if slices.Contains(metricNames[:], name) {
				continue
			}
			if other == nil {
				other = map[string]cache.Resource{}
			}
			other[string(name)] = read(name)
		}
	}
	return cache.NewResources(other)
}

// ContainerLoad returns one container's own requests and limits, without the
// pod's overhead or pod-level resources. It is nil if there is no such container.
func ContainerLoad(pod *corev1.Pod, name string) *cache.Load {
	c := cmp.Or(containerNamed(pod.Spec.Containers, name), containerNamed(pod.Spec.InitContainers, name))
	if c == nil {
		if !slices.ContainsFunc(pod.Spec.EphemeralContainers, func(e corev1.EphemeralContainer) bool { return e.Name == name }) {
			return nil
		}
		// An ephemeral container may not state resources.
		c = &corev1.Container{Name: name}
	}
	return podLoad(&corev1.Pod{
		Spec: corev1.PodSpec{Containers: []corev1.Container{*c}},
		Status: corev1.PodStatus{
			Conditions:            pod.Status.Conditions,
			ContainerStatuses:     pod.Status.ContainerStatuses,
			InitContainerStatuses: pod.Status.InitContainerStatuses,
		},
	})
}

// isUnbounded reports whether a long-running container may use any amount of a resource.
func isUnbounded(spec *corev1.PodSpec, name corev1.ResourceName) bool {
	// The kubelet reads a limit of zero as none.
	limits := func(r *corev1.ResourceRequirements) bool {
		limit := r.Limits[name]
		return limit.Sign() > 0
	}
	if spec.Resources != nil && limits(spec.Resources) {
		return false
	}
	return slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return !limits(&c.Resources) }) ||
		slices.ContainsFunc(spec.InitContainers, func(c corev1.Container) bool { return isSidecar(&c) && !limits(&c.Resources) })
}

// AmountOf returns the CPU and the memory in a list.
func AmountOf(list corev1.ResourceList) cache.Amount {
	var amount cache.Amount
	for metric, name := range metricNames {
		amount[metric] = cache.NewQuantity(list[name])
	}
	return amount
}
