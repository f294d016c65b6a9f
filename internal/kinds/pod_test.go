package kinds

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetgraph/fleetgraph/cache"
)

// The states that the pods below give their containers.
var containerStates = strings.NewReplacer(
	"READY", "ready: true, started: true, state: {running: {}}",
	"UNREADY", "started: true, state: {running: {}}",
	"DONE", "state: {terminated: {exitCode: 0, reason: Completed}}",
	"FAILED", "state: {terminated: {exitCode: 1, reason: Error}}",
	"LOOPING", "state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}",
	"BLOCKED", "state: {waiting: {reason: PodInitializing}}",
)

func TestPodRowAndHealth(t *testing.T) {
	const (
		one     = "spec: {nodeName: n1, containers: [{name: a}]}\n"
		two     = "spec: {nodeName: n1, containers: [{name: a}, {name: b}]}\n"
		inits   = "spec: {nodeName: n1, initContainers: [{name: i}, {name: s, restartPolicy: Always}], containers: [{name: a}]}\n"
		unbound = "spec: {containers: [{name: a}]}\n"
	)
	for _, c := range []struct {
		name, text, row string
		activity        cache.Activity
		health          cache.Health
		why             string
	}{
		{"a ready sidecar", inits + `status: {phase: Running, initContainerStatuses: [{name: i, DONE}, {name: s, READY}], containerStatuses: [{name: a, READY}]}`,
			"Running 2/2 0", cache.Running, cache.Healthy, ""},
		{"restarts of a finished init container", inits + `status: {phase: Running, initContainerStatuses: [{name: i, DONE, restartCount: 4}, {name: s, READY, restartCount: 1}], containerStatuses: [{name: a, LOOPING, restartCount: 6}]}`,
			"CrashLoopBackOff 1/2 7", cache.Running, cache.Degraded, "Container a: CrashLoopBackOff: last exited with code 137 (OOMKilled)"},
		{"a looping init container", inits + `status: {phase: Pending, initContainerStatuses: [{name: i, LOOPING, restartCount: 3}, {name: s, BLOCKED}], containerStatuses: [{name: a, BLOCKED}]}`,
			"Init:CrashLoopBackOff 0/2 3", cache.Idle, cache.Degraded, "Init container i"},
		{"initializing", inits + `status: {phase: Pending, initContainerStatuses: [{name: i, DONE}, {name: s, BLOCKED}]}`,
			"Init:1/2 0/2 0", cache.Idle, cache.Progressing, "Starting: Init:1/2"},
		{"a killed init container", inits + `status: {phase: Failed, initContainerStatuses: [{name: i, state: {terminated: {exitCode: 137, signal: 9}}}]}`,
			"Init:Signal:9 0/2 0", cache.Finished, cache.Degraded, "Init container i exited with code 137"},
		{"a sidecar that loops after the start", inits + `status: {phase: Running, conditions: [{type: Initialized, status: "True"}], initContainerStatuses: [{name: i, DONE, restartCount: 1}, {name: s, LOOPING, restartCount: 2}], containerStatuses: [{name: a, READY}]}`,
			"Init:CrashLoopBackOff 1/2 2", cache.Running, cache.Degraded, "Init container s"},
		{"a sidecar stopped after the app", inits + `status: {phase: Running, conditions: [{type: Initialized, status: "True"}], initContainerStatuses: [{name: i, DONE}, {name: s, FAILED}], containerStatuses: [{name: a, DONE}]}`,
			"Completed 0/2 0", cache.Idle, cache.Progressing, "0 of 2"},
		{"a bad image", one + `status: {phase: Pending, containerStatuses: [{name: a, state: {waiting: {reason: ErrImagePull, message: "no\nsuch tag"}}}]}`,
			"ErrImagePull 0/1 0", cache.Idle, cache.Degraded, "Container a: ErrImagePull: no such tag"},
		{"a missing ConfigMap", one + `status: {phase: Pending, containerStatuses: [{name: a, state: {waiting: {reason: CreateContainerConfigError}}}]}`,
			"CreateContainerConfigError 0/1 0", cache.Idle, cache.Degraded, "CreateContainerConfigError"},
		{"creating", one + `status: {phase: Pending, containerStatuses: [{name: a, state: {waiting: {reason: ContainerCreating}}}]}`,
			"ContainerCreating 0/1 0", cache.Idle, cache.Progressing, "ContainerCreating"},
		{"a failing probe", one + `status: {phase: Running, containerStatuses: [{name: a, UNREADY}]}`,
			"Running 0/1 0", cache.Running, cache.Progressing, "0 of 1 containers"},
		{"a closed readiness gate", one + `status: {phase: Running, conditions: [{type: Ready, status: "False", reason: ReadinessGatesNotReady}], containerStatuses: [{name: a, READY}]}`,
			"Running 1/1 0", cache.Running, cache.Progressing, "ReadinessGatesNotReady"},
		{"no container statuses", one + `status: {phase: Running}`, "Running 0/1 0", cache.Running, cache.Progressing, "0 of 1"},
		{"one done, one serving", two + `status: {phase: Running, containerStatuses: [{name: a, DONE}, {name: b, READY}]}`,
			"NotReady 1/2 0", cache.Running, cache.Progressing, "1 of 2"},
		{"one done, and ready", two + `status: {phase: Running, conditions: [{type: Ready, status: "True"}], containerStatuses: [{name: a, DONE}, {name: b, READY}]}`,
			"Running 1/2 0", cache.Running, cache.Healthy, ""},
		{"one done, one failed", two + `status: {phase: Failed, containerStatuses: [{name: a, DONE}, {name: b, FAILED}]}`,
			"Error 0/2 0", cache.Finished, cache.Degraded, "Container b exited with code 1"},
		{"an exit without a reason", one + `status: {phase: Running, containerStatuses: [{name: a, state: {terminated: {exitCode: 2}}}]}`,
			"ExitCode:2 0/1 0", cache.Idle, cache.Degraded, "code 2"},
		{"succeeded", one + `status: {phase: Succeeded, containerStatuses: [{name: a, DONE}]}`, "Completed 0/1 0", cache.Finished, cache.Healthy, ""},
		{"evicted", one + `status: {phase: Failed, reason: Evicted, message: low on memory}` + deleted,
			"Evicted 0/1 0", cache.Finished, cache.Degraded, "Evicted: low on memory"},
		{"terminating", one + `status: {phase: Running, containerStatuses: [{name: a, LOOPING}]}` + deleted,
			"Terminating 0/1 0", cache.Idle, cache.Progressing, "Terminating"},
		{"on a lost node", one + `status: {phase: Running, reason: NodeLost}` + deleted, "Unknown 0/1 0", cache.Running, cache.HealthUnknown, "NodeLost"},
		{"in no known phase", one + `status: {phase: Unknown}`, "Unknown 0/1 0", cache.Idle, cache.HealthUnknown, "node"},
		{"new", unbound + `status: {phase: Pending}`, "Pending 0/1 0", cache.Idle, cache.Progressing, "to be scheduled"},
		{"unschedulable", unbound + `status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: no GPU}]}`,
			"Pending 0/1 0", cache.Idle, cache.Degraded, "Unschedulable: no GPU"},
		{"gated", `{spec: {schedulingGates: [{name: quota}], containers: [{name: a}]}, status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: SchedulingGated}]}}`,
			"SchedulingGated 0/1 0", cache.Idle, cache.Suspended, "quota"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, pod := load(t, Pod, containerStates.Replace(c.text))
			if row := fmt.Sprintf("%s %d/%d %d", r.Status, r.Ready, r.Desired, r.Restarts); row != c.row || r.Activity != c.activity {
				t.Errorf("row %q, activity %d; want %q, %d", row, r.Activity, c.row, c.activity)
			}
			if _, why := Pod.Health(pod); r.Health != c.health || !strings.Contains(why, c.why) {
				t.Errorf("health %d, %q; want %d, %q", r.Health, why, c.health, c.why)
			}
		})
	}
}

func cpuOf(load *cache.Load) string {
	return fmt.Sprint(load.Requests[cache.CPU].Float(), load.Limits[cache.CPU].Float(), load.Unbounded[cache.CPU])
}

func TestPodLoad(t *testing.T) {
	const (
		sidecar = `{name: s, restartPolicy: Always, resources: {requests: {cpu: 100m}}}`
		setup   = `{name: i, resources: {requests: {cpu: 500m}}}`
		app     = `{name: a, resources: {requests: {cpu: 200m}, limits: {cpu: 1}}}`
		holds   = `containerStatuses: [{name: a, resources: {requests: {cpu: %s}, limits: {cpu: %[1]s}}}]`
	)
	for _, c := range []struct{ name, spec, status, want string }{
		{"a sidecar before an init container", "initContainers: [" + sidecar + "," + setup + "], containers: [" + app + "]", "", "0.6 1 true"},
		{"a sidecar after it", "initContainers: [" + setup + "," + sidecar + "], containers: [" + app + "]", "", "0.5 1 true"},
		{"an init container without a limit", "initContainers: [" + setup + "], containers: [" + app + "]", "", "0.5 1 false"},
		{"an app without a limit", "containers: [" + app + ", {name: b}]", "", "0.2 1 true"},
		{"a limit of zero", "containers: [{name: a, resources: {limits: {cpu: 0}}}]", "", "0 0 true"},
		{"pod-level resources", "resources: {requests: {cpu: 2}, limits: {cpu: 3}}, containers: [" + app + ", {name: b}]", "", "2 3 false"},
		{"a pod-level limit on memory", "resources: {limits: {memory: 1Gi}}, containers: [{name: b}]", "", "0 0 true"},
		{"overhead", "overhead: {cpu: 50m}, containers: [" + app + "]", "", "0.25 1.05 false"},
		{"shrinking", "containers: [" + app + "]", fmt.Sprintf(holds, "2"), "2 2 false"},
		{"growing", "containers: [" + app + "]", fmt.Sprintf(holds, "100m"), "0.2 1 false"},
		{"unable to grow", "containers: [" + app + "]", fmt.Sprintf(holds, "100m") + `, conditions: [{type: PodResizePending, status: "True", reason: Infeasible}]`, "0.1 0.1 false"},
	} {
		if r, _ := load(t, Pod, "{spec: {"+c.spec+"}, status: {"+c.status+"}}"); cpuOf(r.Load) != c.want {
			t.Errorf("%s: requests, limits and unbounded are %s, want %s", c.name, cpuOf(r.Load), c.want)
		}
	}
}

func TestContainerLoadAndOtherResources(t *testing.T) {
	r, pod := load(t, Pod, `
spec:
  overhead: {cpu: 1}
  initContainers: [{name: i, resources: {requests: {cpu: 3}, limits: {cpu: 4}}}]
  containers: [{name: a, resources: {requests: {cpu: 1, memory: 1.5Gi, example.com/gpu: 2}}}]
  ephemeralContainers: [{name: e}]
status: {containerStatuses: [{name: a, resources: {requests: {cpu: 2}}}]}`)
	for name, want := range map[string]string{"i": "3 4 false", "a": "2 0 true", "e": "0 0 true"} {
		if got := cpuOf(ContainerLoad(pod.(*corev1.Pod), name)); got != want {
			t.Errorf("container %s: %s, want %s", name, got, want)
		}
	}
	if got := ContainerLoad(pod.(*corev1.Pod), "absent"); got != nil {
		t.Errorf("an absent container has the load %+v", got)
	}
	if other := maps.Collect(r.Load.Other.All()); len(other) != 1 || other["example.com/gpu"].Requests.Float() != 2 || r.Load.Requests[cache.Memory].Float() != 1610612736 {
		t.Errorf("the pod's load is %+v", r.Load)
	}
}

func TestNodeOffersItsAllocatable(t *testing.T) {
	r, _ := load(t, Node, `status: {capacity: {cpu: 4, memory: 17Gi}, allocatable: {cpu: 3900m, memory: 16Gi}}`)
	if a := r.Load.Allocatable; a[cache.CPU].Float() != 3.9 || a[cache.Memory].Float() != 17179869184 || r.Activity != cache.Running {
		t.Errorf("load %+v, activity %d", r.Load, r.Activity)
	}
}
