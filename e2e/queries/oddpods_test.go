package queries_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/internal/testseed"
	"github.com/fleetgraph/fleetgraph/lab"
)

// oddPods makes pods in any state that the API server accepts, likely or not.
type oddPods struct {
	*rand.Rand
	// tag names the namespace and the runtime class, and starts the nodes' names.
	tag string
	// podLevel allows resources for the pod as a whole, which kubectl 1.34 overlooks and its scheduler does not.
	podLevel bool
}

const oddNodes = 12

// createOddPods fills a new namespace and new nodes of a bare cluster. The same seed gives the same pods.
func createOddPods(t *testing.T, c *lab.Cluster, seed uint64, count int) {
	t.Helper()
	kubectlMinor := gjson.Get(h.Kubectl(t, c, "version", "--client", "-o=json"), "clientVersion.minor").Int()
	odd := oddPods{rand.New(rand.NewPCG(testseed.Vary(seed), 0)), h.Namespace(t, c), kubectlMinor >= 37}
	h.Create(t, c, "/apis/node.k8s.io/v1/runtimeclasses",
		`{metadata: {name: `+odd.tag+`}, handler: vm, overhead: {podFixed: {cpu: 35m, memory: 120Mi}}}`)
	for i := range oddNodes {
		fixture.CreateNode(t, c, odd.node(i), "64", "256Gi")
	}
	ctx, pods := t.Context(), c.Client.CoreV1().Pods(odd.tag)
	for i := range count {
		pod, err := pods.Create(ctx, odd.pod(i), metav1.CreateOptions{})
		require.NoError(t, err)
		if pod.Spec.NodeName != "" {
			odd.fillStatus(pod)
			_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
			require.NoError(t, err)
		}
		if odd.oneIn(6) {
			require.NoError(t, pods.Delete(ctx, pod.Name, metav1.DeleteOptions{}))
		}
	}
}

func (o oddPods) node(i int) string { return fmt.Sprintf("%s-%d", o.tag, i) }
func (o oddPods) oneIn(n int) bool  { return o.IntN(n) == 0 }

func pick[V any](o oddPods, values ...V) V { return values[o.IntN(len(values))] }

func (o oddPods) pod(i int) *corev1.Pod {
	// The finalizer keeps a deleted pod in view.
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("odd-%d", i), Finalizers: []string{"test.example/keep"}}}
	spec := &pod.Spec
	for j := range pick(o, 0, 0, 1, 2, 3) {
		container := o.container(fmt.Sprintf("init-%d", j))
		if o.oneIn(2) {
			container.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
		spec.InitContainers = append(spec.InitContainers, container)
	}
	for j := range 1 + o.IntN(3) {
		spec.Containers = append(spec.Containers, o.container(fmt.Sprintf("app-%d", j)))
	}
	if o.oneIn(8) {
		spec.RuntimeClassName = &o.tag
	}
	if o.oneIn(10) && o.podLevel { // Above anything that the containers can add up to.
		spec.Resources = &corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("20Gi")}}
	}
	switch o.IntN(20) {
	case 0:
		spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "test.example/wait"}}
	case 1: // Not scheduled yet.
	default:
		spec.NodeName = o.node(o.IntN(oddNodes))
	}
	return pod
}

func (o oddPods) container(name string) corev1.Container {
	list := func(cpu, memory string) corev1.ResourceList {
		list := corev1.ResourceList{}
		for name, text := range map[corev1.ResourceName]string{corev1.ResourceCPU: cpu, corev1.ResourceMemory: memory} {
			if text != "" {
				list[name] = resource.MustParse(text)
			}
		}
		return list
	}
	return corev1.Container{Name: name, Image: "odd", Resources: corev1.ResourceRequirements{
		Requests: list(pick(o, "", "0", "750u", "100m", "0.25", "1"), pick(o, "", "0", "1G", "250e6", "1.5Gi", "0.1Gi", "12345678")),
		Limits:   list(pick(o, "", "", "1", "2500m"), pick(o, "", "", "2Gi", "3G")),
	}}
}

func (o oddPods) fillStatus(pod *corev1.Pod) {
	status := &pod.Status
	status.Phase = pick(o, corev1.PodPending, corev1.PodRunning, corev1.PodRunning, corev1.PodSucceeded, corev1.PodFailed, corev1.PodUnknown)
	status.Reason = pick(o, "", "", "", "", "", "Evicted", "NodeLost")
	for _, kind := range []corev1.PodConditionType{corev1.PodInitialized, corev1.PodReady} {
		if !o.oneIn(3) {
			status.Conditions = append(status.Conditions, corev1.PodCondition{Type: kind, Status: pick(o, corev1.ConditionTrue, corev1.ConditionFalse)})
		}
	}
	if o.oneIn(10) {
		return // The kubelet has not reported on any container.
	}
	for _, c := range pod.Spec.InitContainers {
		status.InitContainerStatuses = append(status.InitContainerStatuses, o.containerStatus(c.Name))
	}
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, o.containerStatus(c.Name))
	}
}

func (o oddPods) containerStatus(name string) corev1.ContainerStatus {
	status := corev1.ContainerStatus{
		Name: name, Image: "odd", Ready: !o.oneIn(3), Started: pick(o, nil, new(false), new(true), new(true)),
		RestartCount: pick[int32](o, 0, 0, 1, 4, 250),
	}
	switch o.IntN(8) {
	case 0, 1, 2:
		status.State.Running = &corev1.ContainerStateRunning{}
	case 3:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: pick(o, "", "PodInitializing", "ContainerCreating", "CrashLoopBackOff", "ErrImagePull")}
	case 4, 5:
		status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed"}
	case 6:
		status.State.Terminated = &corev1.ContainerStateTerminated{
			Reason: pick(o, "", "", "Error", "OOMKilled"), ExitCode: pick[int32](o, 0, 1, 137), Signal: pick[int32](o, 0, 9),
		}
	}
	if o.oneIn(3) {
		status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, FinishedAt: metav1.Now()}
	}
	return status
}
