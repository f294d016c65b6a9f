package kinds

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
)

// verdict is a workload's status and health, which one set of rules decides together.
type verdict struct {
	status string
	health cache.Health
	why    string
}

func (v verdict) judgement() (cache.Health, string) { return v.health, v.why }

// rollout holds the counts by which any replicated workload is judged.
type rollout struct {
	object             metav1.Object
	observedGeneration int64
	// current counts the pods of every revision.
	desired, current, ready, available int32
	// updated pods run the latest template, as toUpdate of them should.
	updated, toUpdate int32
	paused            bool
	// failure is why the controller gave up or cannot go on.
	failure string
}

func (r rollout) describe(record *cache.Record) {
	record.Status, record.Ready, record.Desired = r.verdict().status, r.ready, r.desired
}

func (r rollout) verdict() verdict {
	progressing := func(status, format string, args ...any) verdict {
		return verdict{status, cache.Progressing, fmt.Sprintf(format, args...)}
	}
	switch {
	case r.object.GetDeletionTimestamp() != nil:
		return verdict{terminating, cache.Progressing, terminating}
	case r.paused:
		return verdict{"Paused", cache.Suspended, "The rollout is paused"}
	case r.observedGeneration < r.object.GetGeneration():
		// The rest of the status is about an earlier spec.
		return verdict{"Updating", cache.Progressing, unobserved}
	case r.desired == 0 && r.current == 0:
		return verdict{status: "ScaledToZero"}
	case r.failure != "":
		return verdict{"Failed", cache.Degraded, r.failure}
	case r.updated < min(r.toUpdate, r.current):
		return progressing("Updating", "%d of %d pods are updated", r.updated, r.toUpdate)
	case r.current < r.desired:
		return progressing("Scaling", "%d of %d pods are created", r.current, r.desired)
	case r.current > r.desired && r.updated < r.current && r.toUpdate > 0:
		return progressing("Updating", "Waiting for old pods to stop: %d left", r.current-r.updated)
	case r.current > r.desired:
		return progressing("Scaling", "Scaling down from %d to %d pods", r.current, r.desired)
	case r.available < r.desired:
		return progressing("NotReady", "%d of %d pods are available", r.available, r.desired)
	}
	return verdict{status: "Ready"}
}

// replicated completes the rules of a workload that is judged by its rollout.
func replicated[T Object](rolloutOf func(T) rollout, r rules[T]) rules[T] {
	r.describe = func(o T, record *cache.Record) { rolloutOf(o).describe(record) }
	r.health = func(o T) (cache.Health, string) { return rolloutOf(o).verdict().judgement() }
	return r
}
