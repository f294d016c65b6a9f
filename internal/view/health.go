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

// Health returns the object's health. A workload's own status cannot tell a slow
// start from a crash loop or a refused pod, so what it runs is looked at too.
func (o Object) Health() Health { return healthNames[o.health()] }

func (o Object) health() cache.Health {
	own := o.Record.Health
	if (own == cache.Healthy || own == cache.Progressing) && (o.degradedPods() > 0 || o.failsToRun()) {
		return cache.Degraded
	}
	return own
}

// failsToRun reports whether a workload is degraded for a cause that neither its status nor its pods show.
func (o Object) failsToRun() bool {
	return o.Record.Health != cache.Suspended && o.controllerFailure() != nil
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
		_, message := o.Cause()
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

// Cause says what is wrong with an object in a word, such as CrashLoopBackOff,
// and in a line. For a workload, what it runs says more than its own status.
func (o Object) Cause() (reason, message string) {
	f := o.podFailure()
	if f == nil {
		f = o.controllerFailure()
	}
	if f == nil {
		f = new(o.ownFailure())
	}
	return f.reason, f.message
}

// podFailure returns what is wrong with the first of a workload's degraded pods, or nil.
func (o Object) podFailure() *failure {
	degraded := o.degradedPods()
	if degraded == 0 {
		return nil
	}
	for pod := range o.list(o.Pods()).All() {
		switch {
		case !pod.failing():
		case degraded > 1:
			f := pod.ownFailure()
			return &failure{f.reason, fmt.Sprintf("Pod %s (and %d more): %s", pod.Name, degraded-1, f.message)}
		default:
			return pod.ownFailure().in(pod)
		}
	}
	return nil
}
