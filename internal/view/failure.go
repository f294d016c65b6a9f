package view

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// failure is what is wrong with an object, in a word and in a line.
type failure struct{ reason, message string }

// in returns the failure of o as that of a workload above it.
func (f failure) in(o Object) *failure {
	return &failure{f.reason, fmt.Sprintf("%s %s: %s", o.Kind.Kind, o.Name, f.message)}
}

// ownFailure returns what the object's own status says is wrong.
func (o Object) ownFailure() failure {
	reason, message := o.Kind.Cause(o.Decode())
	return failure{cmp.Or(reason, o.Status, string(healthNames[o.Record.Health])), message}
}

// controllerFailure returns a failure to create or complete what a workload
// runs, which neither its status nor its pods show, or nil.
func (o Object) controllerFailure() *failure {
	if o.Kind.Resource == "" && o.IsWorkload() {
		return o.failureBelow()
	}
	if !o.Kind.Workload || !o.HasTerm(kinds.MayFailToCreate) {
		return nil
	}
	if f := o.creationFailure(); f != nil || o.Kind != kinds.CronJob {
		return f
	}
	if f := o.failureBelow(); f != nil {
		return f
	}
	if f := o.failedRun(); f != nil {
		return f
	}
	return o.removedRun()
}

// failureBelow returns the failure of a built-in workload that o controls and that cannot create its pods, or nil.
func (o Object) failureBelow() *failure {
	var parts []part
	for _, kind := range builtInWorkloads() {
		if o.Kind != kinds.CronJob || kind == kinds.Job {
			parts = append(parts, part{kind: kind, in: o.controlledRange()})
		}
	}
	for below := range o.list(o.edge("controlled workloads", fixedParts(parts...))).All() {
		if below.Record.Health == cache.Degraded && (below.Kind == kinds.ReplicaSet || below.Kind == kinds.Deployment) {
			return below.ownFailure().in(below)
		}
		if f := below.controllerFailure(); f != nil {
			return f.in(below)
		}
	}
	return nil
}

// creationFailure returns the last refusal that o's controller reported, or nil if it has created something since.
// Times are in whole seconds, so a tie counts as a success: a controller that still fails says so again within a second.
func (o Object) creationFailure() *failure {
	refusal := o.lastEvent(kinds.FailedCreate)
	if refusal == nil {
		return nil
	}
	if success := o.lastEvent(kinds.SuccessfulCreate); success != nil && success.Seen >= refusal.Seen {
		return nil
	}
	// Controllers drop Events when they have too many, so the objects themselves are the better proof.
	refusedAt := time.UnixMicro(refusal.Seen).Unix()
	for created := range o.list(o.Controlled(cmp.Or(usualChild(o.Kind), kinds.Pod))).All() {
		if created.Created >= refusedAt {
			return nil
		}
	}
	return &failure{kinds.FailedCreate, kinds.OneLine(kinds.FailedCreate + ": " + refusal.Decode().(*corev1.Event).Message)}
}

// creationEvents lists the Events about o's name that have a reason for which there is a [kinds.CreationTerm].
func (o Object) creationEvents(reason string) *List {
	in := cache.Range{Term: kinds.CreationTerm(reason, o.Kind.GroupKind, *o.Key), Namespace: o.Namespace}
	return o.list(o.edge(reason, fixedParts(part{kind: kinds.Event, in: in})))
}

// lastEvent returns the latest of the creation Events that are about o itself, or nil.
func (o Object) lastEvent(reason string) (last *Object) {
	for event := range o.creationEvents(reason).All() {
		if (last == nil || event.Seen >= last.Seen) && event.refersTo(o) {
			last = &event
		}
	}
	return last
}

// failedRun returns the failure of a CronJob's newest failed Job, or nil if a run has succeeded since.
func (o Object) failedRun() *failure {
	var newest *Object
	for job := range o.list(o.Controlled(kinds.Job)).All() {
		finished := job.Record.Health == cache.Degraded || job.Record.Health == cache.Healthy
		if finished && (newest == nil || job.Created >= newest.Created) {
			newest = &job
		}
	}
	if newest == nil || newest.Record.Health == cache.Healthy {
		return nil
	}
	// The Job that succeeded may have been removed, or may have started before this one.
	succeeded := o.Decode().(*batchv1.CronJob).Status.LastSuccessfulTime
	if succeeded != nil && !succeeded.Time.Before(kinds.JobFailedAt(newest.Decode().(*batchv1.Job))) {
		return nil
	}
	return newest.ownFailure().in(*newest)
}

// removedRun returns the failure of a running CronJob's earlier run of which only an Event is left, or nil.
func (o Object) removedRun() *failure {
	if o.Record.Health != cache.Progressing {
		return nil // With no run active, the status tells.
	}
	cronJob := o.Decode().(*batchv1.CronJob)
	var newest time.Time
	for event := range o.creationEvents(kinds.SuccessfulCreate).All() {
		scheduled, failed := kinds.UnsuccessfulRun(cronJob, event.Decode().(*corev1.Event))
		if failed && scheduled.After(newest) && event.refersTo(o) {
			newest = scheduled
		}
	}
	if newest.IsZero() {
		return nil
	}
	return &failure{"Failed", kinds.ExplainUnsuccessfulRun(newest)}
}

// noteControllerGaps notes what is not known of the Jobs and Events by which workloads
// of a kind are judged. Events matter, and are watched, only where some workload needs them.
func (l *List) noteControllerGaps(c Cluster, kind *kinds.Kind, t *cache.Table, namespace string) {
	judged := source{cluster: c, kind: kind, table: t, in: cache.Range{Term: kinds.MayFailToCreate, Namespace: namespace}}
	needed := []*kinds.Kind{kinds.Event}
	if kind == kinds.CronJob {
		needed = append(needed, kinds.Job)
	}
	if t.CountUpTo(judged.in, 1) > 0 && !slices.ContainsFunc(needed, func(k *kinds.Kind) bool { return !c.knowsAll(k, namespace) }) {
		// Reading the workloads here would have a stream plan again whenever one of them changes.
		return
	}
	var namespaces []string
	for o := range judged.all() {
		namespaces = append(namespaces, o.Namespace)
	}
	if namespaces = slices.Compact(namespaces); len(namespaces) == 0 {
		return
	}
	for _, k := range needed {
		allowed, gap := c.listable(k, namespaces)
		l.noteIn(gap, kind, namespaces, allowed)
		for _, namespace := range allowed {
			_, gap = c.table(k, namespace)
			l.noteIn(gap, kind, []string{namespace}, nil)
		}
	}
}

// knowsAll reports whether a list of a kind in a namespace, or in all, would have no gap.
func (c Cluster) knowsAll(kind *kinds.Kind, namespace string) bool {
	if !c.mayList(kind, "") && !c.mayList(kind, namespace) {
		return false
	}
	_, gap := c.table(kind, namespace)
	return gap == nil
}
