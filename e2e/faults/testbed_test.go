package faults_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// testbed is three replicas over one Redis. Each has its own route to a front, behind which is the API server.
type testbed struct {
	cluster  *lab.Cluster
	backup   lab.Backup
	front    *h.Front
	redis    *lab.Redis
	replicas []*replica
	stateLog *stateLog
	began    time.Time

	// throttling has the front answer 429. While masking is locked, it hides that the API server is away.
	throttling atomic.Bool
	masking    sync.RWMutex
}

func newTestbed(t *testing.T) *testbed {
	w := &testbed{cluster: lab.New(t, lab.Options{}), redis: lab.NewRedis(t, lab.RedisOptions{})}
	w.front, w.stateLog = h.NewFront(t, w.cluster), &stateLog{cluster: w.cluster}
	w.front.Intercept(w.intercept)
	w.stateLog.change(t, func() {})
	random := rand.New(rand.NewPCG(0, 0))
	for range podNames {
		w.stateLog.churn(t, random)
	}
	var err error
	w.backup, err = w.cluster.Backup()
	require.NoError(t, err)
	for range 3 {
		r := &replica{route: h.NewRoute(t, "lab", w.front.Config.Host, w.front.Config)}
		r.flags = append(w.redis.Flags(), "--kubeconfig", h.Kubeconfig(t, r.route))
		r.start(t)
		r.awaitAgreement(t, w.stateLog)
		w.replicas = append(w.replicas, r)
	}
	w.began = time.Now()
	return w
}

func (w *testbed) intercept(response http.ResponseWriter, request *http.Request) (answered bool) {
	switch {
	case w.throttling.Load():
		response.Header().Set("Retry-After", "3")
		response.WriteHeader(http.StatusTooManyRequests)
		return true
	case w.masking.TryRLock():
	case request.URL.Path == "/version":
		_, _ = io.WriteString(response, "{}") // The gateway may have hung up.
		return true
	default:
		w.masking.RLock()
	}
	w.masking.RUnlock()
	if request.URL.Query().Get("watch") != "true" {
		return false
	}
	// A watch whose server dies ends as if it had timed out, which invites the client to resume it.
	// The proxy would abort the response instead, if it knew that it runs in a server.
	w.front.Forward(response, request.WithContext(context.WithValue(request.Context(), http.ServerContextKey, nil)))
	return true
}

// replaceHistory rebuilds or restores the cluster as if between two probes. It then waits for
// every replica to notice, since the next fault would otherwise cause a list that hides a failure to.
func (w *testbed) replaceHistory(t *testing.T, replace func(context.Context) error) {
	w.stateLog.change(t, func() {
		w.masking.Lock()
		defer w.masking.Unlock()
		require.NoError(t, replace(t.Context()))
	})
	replaced := time.Now()
	for _, r := range w.replicas {
		h.Eventually(t, func(attempt h.T) {
			state, complete := r.list(attempt)
			age, held := w.stateLog.age(state, replaced)
			require.True(attempt, t.Failed() || !complete || held && age == 0, "it still serves the old cluster")
		})
	}
}

// leader returns the index of the replica that holds the lease, or -1.
func (w *testbed) leader() int { return slices.IndexFunc(w.replicas, (*replica).leads) }

func (w *testbed) logf(t *testing.T, format string, args ...any) {
	t.Helper()
	t.Logf("%4.0fs %s", time.Since(w.began).Seconds(), fmt.Sprintf(format, args...))
}

// repeat calls do in the background until stop is called, or an assertion ends it.
func repeat(t *testing.T, pause time.Duration, do func()) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ; ctx.Err() == nil; time.Sleep(pause) {
			do()
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return stop
}
