package kinds

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
)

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
	// blocked says that the failure keeps the controller from advancing observedGeneration.
	blocked bool
	// awaitsPods says that the controller has pods to create, and would report a failure only as an Event.
	awaitsPods bool
}

func (r rollout) describe(record *cache.Record) {
	record.Status, record.Ready, record.Desired = r.verdict().word, r.ready, r.desired
	if r.awaitsPods && record.Health == cache.Progressing && record.Status != terminating {
		record.Terms = append(record.Terms, MayFailToCreate)
	}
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
	case r.observedGeneration < r.object.GetGeneration() && !r.blocked:
		// The rest of the status is about an earlier spec.
		return verdict{"Updating", cache.Progressing, unobserved}
	case r.desired == 0 && r.current == 0:
		return verdict{word: "ScaledToZero"}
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
	return verdict{word: "Ready"}
}

// replicated completes the rules of a workload that is judged by its rollout.
func replicated[T Object](rolloutOf func(T) rollout, r rules[T]) rules[T] {
	r.describe = func(o T, record *cache.Record) { rolloutOf(o).describe(record) }
	r.health = func(o T) verdict { return rolloutOf(o).verdict() }
	return r
}
