package logs_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/actions/remote"
	"github.com/fleetgraph/fleetgraph/internal/execution"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/resolvers"
)

func runningPod(name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app"}}},
		Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
			{Name: "app", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
		}},
	}
}

// subscribe follows the pod web until the test ends, and returns its first response.
func subscribe(t *testing.T, store *cache.Store, configs remote.Configs) (first *graphql.Response, more func() *graphql.Response) {
	t.Helper()
	ctx, cancel := context.WithCancel(graphql.StartOperationTrace(access.NewContext(t.Context(), access.Everything.Caller())))
	t.Cleanup(cancel)
	schema := execution.New(resolvers.NewSchema(resolvers.Options{}), execution.Options{Store: store, Want: func(string, cache.Kind, ...string) {}, Configs: configs})
	go schema.Run(ctx)
	e := executor.New(schema)
	op, errs := e.CreateOperationContext(ctx, &graphql.RawParams{
		Query: `subscription { logs(cluster: "east", namespace: "shop", name: "web") { events { type } coverage { complete } } }`,
	})
	require.Empty(t, errs)
	next, opCtx := e.DispatchOperation(ctx, op)
	return next(opCtx), func() *graphql.Response { return next(opCtx) }
}

// The bubble also fails the test if a goroutine outlives the subscription.
func TestAStreamKeepsNoOldSnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet := fakefleet.New(cache.Options{})
		east := fleet.Add("east")
		east.Put(runningPod("web"))
		old := weak.Make(fleet.Store.Snapshot())
		first, more := subscribe(t, fleet.Store, func(string) (*rest.Config, bool) { return nil, false })
		assert.JSONEq(t, `{"logs": {"events": [{"type": "FAILED"}], "coverage": {"complete": true}}}`, string(first.Data))

		east.Put(runningPod("other"))
		time.Sleep(time.Minute)
		runtime.GC()
		assert.Nil(t, old.Value())

		east.SetState(cache.Stale, "")
		assert.JSONEq(t, `{"logs": {"events": [], "coverage": {"complete": false}}}`, string(more().Data), "a failure is told once")
	})
}

func TestANodeThatFailsAgainAfterRecoveringIsReportedAgain(t *testing.T) {
	var requests atomic.Int32
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		switch requests.Add(1) {
		case 1, 3:
			_, _ = io.WriteString(w, "unable to retrieve container logs for containerd://1f")
		case 2: // An empty log, which a proxy ends.
		default:
			http.Error(w, "the end", http.StatusForbidden)
		}
	}))
	t.Cleanup(node.Close)
	fleet := fakefleet.New(cache.Options{})
	fleet.Add("east").Put(runningPod("web"))
	response, more := subscribe(t, fleet.Store, func(string) (*rest.Config, bool) { return &rest.Config{Host: node.URL}, true })
	for failures := 0; ; response = more() {
		var data struct {
			Logs struct{ Events []struct{ Type string } }
		}
		require.NoError(t, json.Unmarshal(response.Data, &data))
		for _, event := range data.Logs.Events {
			if event.Type == "FAILED" {
				failures++
			}
		}
		if failures >= 2 {
			break
		}
	}
	assert.EqualValues(t, 3, requests.Load())
}

func TestLogsCanBeOff(t *testing.T) {
	fleet := fakefleet.New(cache.Options{})
	fleet.Add("east").Put(runningPod("web"))
	first, _ := subscribe(t, fleet.Store, nil)
	assert.ErrorContains(t, first.Errors, "logs are turned off")
}
