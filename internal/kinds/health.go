package kinds

import (
	"slices"
	"strings"

	"github.com/fleetgraph/fleetgraph/cache"
)

// HealthStatus is the outcome of a kind's health rule. The zero value is healthy.
type HealthStatus struct {
	// Reason names the state, such as MemoryPressure. For a workload it is also the record's status.
	Reason string
	Health cache.Health
	// Message explains any health but healthy.
	Message string
}

// degraded is the verdict on a failure that has a reason and, optionally, a message.
func degraded(reason, message string) HealthStatus {
	return HealthStatus{reason, cache.Degraded, explain(reason, message)}
}

// inProgress is the verdict on a wait that has no name of its own.
func inProgress(why string) HealthStatus {
	return HealthStatus{Health: cache.Progressing, Message: why}
}

func (k *Kind) healthOf(o Object) (v HealthStatus) {
	if k.rules.Health != nil {
		v = k.rules.Health(o)
	}
	if v.Health == cache.Healthy && o.GetDeletionTimestamp() != nil {
		return HealthStatus{terminating, cache.Progressing, terminating}
	}
	return v
}

// Health judges an object of the kind on its own, and says in one line why
// unless it is healthy.
func (k *Kind) Health(o Object) (cache.Health, string) {
	v := k.healthOf(o)
	return v.Health, OneLine(v.Message)
}

// Cause says what is wrong with an object on its own, in a word and in a line.
// The word is empty where the object's status says as much.
func (k *Kind) Cause(o Object) (reason, message string) {
	v := k.healthOf(o)
	return v.Reason, OneLine(v.Message)
}

// OneLine joins the lines of a message that a controller or a container wrote.
func OneLine(message string) string { return strings.Join(strings.Fields(message), " ") }

// terminating is the status of most objects between a delete and their removal.
const terminating = "Terminating"

// unobserved explains a status that is about an earlier generation.
const unobserved = "Waiting for the controller to see the latest spec"

// explain joins the parts of a message that are not empty, most general first.
func explain(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}
