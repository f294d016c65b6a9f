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
		return o.podsMessage()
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

// failingPod returns the first of a workload's degraded pods, or nil.
func (o Object) failingPod() *Object {
	if o.degradedPods() > 0 {
		for pod := range o.list(o.Pods()).All() {
			if pod.failing() {
				return &pod
			}
		}
	}
	return nil
}

// podsMessage says what is wrong with a workload's pods, or is empty.
func (o Object) podsMessage() string {
	switch pod, others := o.failingPod(), o.degradedPods()-1; {
	case pod == nil:
		return ""
	case others > 0:
		return fmt.Sprintf("Pod %s (and %d more): %s", pod.Name, others, pod.HealthMessage())
	default:
		return fmt.Sprintf("Pod %s: %s", pod.Name, pod.HealthMessage())
	}
}
