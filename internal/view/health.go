package view

import (
	"fmt"

	"github.com/fleetgraph/fleetgraph/cache"
)

// Health is an object's condition in one word.
type Health string

var healthNames = [...]Health{
	cache.Healthy: "HEALTHY", cache.Progressing: "PROGRESSING", cache.Suspended: "SUSPENDED",
	cache.Degraded: "DEGRADED", cache.HealthUnknown: "UNKNOWN",
}

// Health returns the object's health. A workload's own status cannot tell a
// slow start from a crash loop, so one with a degraded pod is degraded too.
func (o Object) Health() Health { return healthNames[o.health()] }

func (o Object) health() cache.Health {
	if own := o.Record.Health; own != cache.Healthy && own != cache.Progressing || o.degradedPods() == 0 {
		return own
	}
	return cache.Degraded
}

func (o Object) degradedPods() int32 {
	if !o.IsWorkload() {
		return 0
	}
	return o.list(o.Pods()).totals().Degraded
}

// HealthMessage says in one line why the object is not healthy, or is empty.
func (o Object) HealthMessage() string {
	if o.health() != o.Record.Health {
		_, message := o.failingPod()
		return message
	}
	if o.Record.Health == cache.Healthy {
		return ""
	}
	_, message := o.Kind.Health(o.Decode())
	return message
}

func (o Object) failing() bool {
	return o.Record.Health == cache.Degraded && o.Activity != cache.Finished
}

// failingPod returns the first of a workload's degraded pods, or nil, and says what is wrong with them.
func (o Object) failingPod() (first *Object, message string) {
	degraded := o.degradedPods()
	if degraded == 0 {
		return nil, ""
	}
	for pod := range o.list(o.Pods()).All() {
		switch {
		case !pod.failing():
		case degraded > 1:
			return &pod, fmt.Sprintf("Pod %s (and %d more): %s", pod.Name, degraded-1, pod.HealthMessage())
		default:
			return &pod, fmt.Sprintf("Pod %s: %s", pod.Name, pod.HealthMessage())
		}
	}
	return nil, ""
}
