package kinds

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetgraph/fleetgraph/cache"
)

// CronJob is the kind in the batch group.
var CronJob = define(Kind{
	GroupKind: cache.Kind{Group: batchv1.GroupName, Kind: "CronJob"},
	Version:   "v1", Resource: "cronjobs", Namespaced: true, Watch: Always, Workload: true,
	RefersTo: podTargets,
}, rules[*batchv1.CronJob]{
	describe: describeCronJob,
	health:   cronJobVerdict,
	template: func(c *batchv1.CronJob) *corev1.PodTemplateSpec { return &c.Spec.JobTemplate.Spec.Template },
})

func describeCronJob(c *batchv1.CronJob, r *cache.Record) {
	r.Status = cronJobVerdict(c).word
	// A Job that the API server refuses leaves no trace in the status.
	if r.Status != terminating && r.Health != cache.Suspended {
		r.Terms = append(r.Terms, MayFailToCreate)
	}
}

func cronJobVerdict(c *batchv1.CronJob) verdict {
	scheduled, succeeded := c.Status.LastScheduleTime, c.Status.LastSuccessfulTime
	switch {
	case c.DeletionTimestamp != nil:
		return verdict{terminating, cache.Progressing, terminating}
	case ptr.Deref(c.Spec.Suspend, false):
		return verdict{"Suspended", cache.Suspended, "The schedule is suspended"}
	case len(c.Status.Active) > 0:
		return verdict{jobRunning, cache.Progressing, explain("Running", c.Status.Active[len(c.Status.Active)-1].Name)}
	case scheduled != nil && (succeeded == nil || succeeded.Before(scheduled)):
		return verdict{"Failed", cache.Degraded, "The run scheduled for " + scheduled.UTC().Format(time.RFC3339) + " did not succeed"}
	}
	return verdict{word: "Scheduled"}
}
