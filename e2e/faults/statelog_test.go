package faults_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// podNames is how many names the pods are drawn from.
const podNames = 20

// podFields selects what [describe] reads.
const podFields = "name uid labels"

// describe returns the state of a set of pods, given as the gateway's items or as the API server's metadata.
// It leaves out the resourceVersion, which one deletion changes twice.
func describe(pods []gjson.Result) string {
	var lines []string
	for _, pod := range pods {
		lines = append(lines, fmt.Sprintln(pod.Get("name"), pod.Get("uid"), pod.Get("labels.revision")))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

// stateLog is every state that the cluster's pods have been in. All changes go through it, one at a time.
type stateLog struct {
	cluster *lab.Cluster
	// changing is held for the length of a change.
	changing sync.Mutex

	mu      sync.Mutex
	periods []period
}

// period is a state, with the last moment at which it may have held. That is zero for the present one.
type period struct {
	state string
	until time.Time
}

// change runs what may change the pods, and then asks the API server what it holds.
func (tr *stateLog) change(t *testing.T, do func()) {
	tr.changing.Lock()
	defer tr.changing.Unlock()
	do()
	now := time.Now()
	state := describe(h.Get(t, tr.cluster, "/api/v1/pods").Get("items.#.metadata").Array())
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if n := len(tr.periods); n > 0 {
		tr.periods[n-1].until = now
	}
	tr.periods = append(tr.periods, period{state: state})
}

// churn creates, edits or deletes one pod.
func (tr *stateLog) churn(t *testing.T, random *rand.Rand) {
	name, revision, remove := fmt.Sprint("pod-", random.IntN(podNames)), fmt.Sprint(random.Uint32()), random.IntN(4) == 0
	tr.change(t, func() {
		ctx, pods := context.Background(), tr.cluster.Client.CoreV1().Pods(metav1.NamespaceSystem)
		var err error
		switch {
		case !strings.Contains(tr.present(), name+" "):
			_, err = pods.Create(ctx, &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"revision": revision}},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
			}, metav1.CreateOptions{})
		case remove:
			err = pods.Delete(ctx, name, *metav1.NewDeleteOptions(0))
		default:
			_, err = pods.Patch(ctx, name, types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"labels": {"revision": %q}}}`, revision), metav1.PatchOptions{})
		}
		require.NoError(t, err)
	})
}

func (tr *stateLog) present() string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.periods[len(tr.periods)-1].state
}

// age returns how long before a moment a state last held, or false if it never has.
func (tr *stateLog) age(state string, at time.Time) (time.Duration, bool) {
	if age, held := tr.recordedAge(state, at); held && age <= bound {
		return age, true
	}
	// The gateway may have seen a change that is not recorded yet.
	tr.changing.Lock()
	defer tr.changing.Unlock()
	return tr.recordedAge(state, at)
}

func (tr *stateLog) recordedAge(state string, at time.Time) (time.Duration, bool) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for _, p := range slices.Backward(tr.periods) {
		switch {
		case p.state != state:
		case p.until.IsZero():
			return 0, true
		default:
			return max(at.Sub(p.until), 0), true
		}
	}
	return 0, false
}
