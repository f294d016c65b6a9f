package kinds

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetgraph/fleetgraph/cache"
)

func TestTheReasonNamesWhatIsWrong(t *testing.T) {
	up := condition("Ready", "True", "")
	for _, c := range []struct {
		kind         *Kind
		text, reason string
	}{
		{Node, statusWith(up, condition("MemoryPressure", "True", "KubeletHasInsufficientMemory")), "MemoryPressure"},
		{Node, statusWith(up, condition("NetworkUnavailable", "True", "")) + "\nspec: {unschedulable: true}", "NetworkUnavailable"},
		{Node, statusWith(condition("Ready", "False", "")) + "\nspec: {unschedulable: true}", "NotReady"},
		{PersistentVolumeClaim, "status: {phase: Bound, " + conditions(condition("NodeResizeError", "True", "")) + "}", "NodeResizeError"},
		{PersistentVolumeClaim, "status: {phase: Lost}" + deleted, "Lost"},
		{PersistentVolume, "status: {phase: Failed}" + deleted, "Failed"},
		{Namespace, "status: {phase: Terminating, " + conditions(condition("NamespaceDeletionContentFailure", "True", "ContentDeletionFailed")) + "}", "ContentDeletionFailed"},
		{HorizontalPodAutoscaler, statusWith(condition("AbleToScale", "False", "FailedGetScale")), "FailedGetScale"},
		{PodDisruptionBudget, "status: {currentHealthy: 1, desiredHealthy: 2}", "InsufficientPods"},
		{ResourceQuota, "status: {hard: {pods: 1}, used: {pods: 2}}", "OverQuota"},
		{Pod, `status: {phase: Pending, containerStatuses: [{name: a, state: {waiting: {reason: ContainerCreating}}},
			{name: b, state: {waiting: {reason: ErrImagePull}}}]}`, "ErrImagePull"},
		{Pod, "status: {phase: Failed, reason: Evicted, containerStatuses: [{name: a, state: {terminated: {reason: Completed}}}]}", "Evicted"},
		{Pod, "status: {phase: Pending, initContainerStatuses: [{name: a, state: {terminated: {exitCode: 3}}}]}", "Init:ExitCode:3"},
		{Pod, "status: {phase: Pending, " + conditions(condition("PodScheduled", "False", "Unschedulable")) + "}", "Pending"},
		{widget, "status: {phase: Running, " + conditions(condition("Degraded", "True", "")) + "}", "Degraded"},
		{widget, "status: {phase: Running, " + conditions(condition("Ready", "False", "")) + "}", "NotReady"},
		{widget, "status: {phase: Running, conditions: fine}", "UnreadableStatus"},
	} {
		r, o := load(t, c.kind, c.text)
		reason, _ := c.kind.Cause(o)
		assert.Equal(t, c.reason, cmp.Or(reason, r.Status), "%s %s", c.kind.Kind, c.text)
	}
}

func TestARefusedReplicaSetFailsADeploymentThatNeverSeesItsSpec(t *testing.T) {
	text := "metadata: {generation: 1}\n" + statusWith(condition("Progressing", "False", "ReplicaSetCreateError"))
	checkHealth(t, []healthCase{{Deployment, text, "Failed", cache.Degraded, "ReplicaSetCreateError"}})
}

func TestWhichWorkloadsMayFailToCreate(t *testing.T) {
	for _, c := range []struct {
		kind *Kind
		text string
		want bool
	}{
		{StatefulSet, replicas("", 1, 1, 1, ""), true},
		{StatefulSet, replicas("", 3, 3, 1, ""), false},
		{StatefulSet, replicas("", 1, 1, 1, "") + deleted, false},
		{DaemonSet, "status: {desiredNumberScheduled: 2}", true},
		{DaemonSet, "status: {desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 1}", true},
		{DaemonSet, "status: {desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 2}", false},
		{Job, "{}", true},
		{Job, "status: {active: 1}", false},
		{Job, "spec: {suspend: true}", false},
		{CronJob, "{}", true},
		{CronJob, "spec: {suspend: true}", false},
		{Deployment, replicas("", 0, 0, 0, ""), false},
	} {
		r, _ := load(t, c.kind, c.text)
		assert.Equal(t, c.want, r.HasTerm(MayFailToCreate), "%s %s", c.kind.Kind, c.text)
	}
}
