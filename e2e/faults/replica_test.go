package faults_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

const (
	podList = `{ pods { coverage { complete } items { ` + podFields + ` } } }`
	// streamLife is well within the time for which the harness keeps a stream open.
	streamLife = h.Patience
)

// replica is a gateway, or the place of one that has been killed, with its clients.
type replica struct {
	route *h.Route
	flags []string

	// mu keeps the gateway from being killed during a query. The gateway is nil while it is dead.
	mu      sync.Mutex
	gateway *h.Gateway

	changes, live fixture.Subscriber
	subscribedAt  time.Time

	// These sum up the answers to ask.
	complete, partial int
	oldest            time.Duration
}

func (r *replica) start(t *testing.T) {
	g := h.Start(t, nil, r.flags...)
	r.mu.Lock()
	r.gateway = g
	r.mu.Unlock()
	r.subscribe(t)
}

func (r *replica) kill(t *testing.T) {
	r.unsubscribe(t)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gateway.Kill()
	r.gateway = nil
}

// subscribe opens a live query, and a change stream that goes on from its last cursor.
func (r *replica) subscribe(t *testing.T) {
	const changes = `subscription($since: String) { pods(since: $since) { reset cursor changes { type id object { ` + podFields + ` } } } }`
	vars := h.Vars{}
	if r.changes.Cursor != "" {
		vars["since"] = r.changes.Cursor
	}
	r.changes.Follow(r.gateway.Stream(t, h.Socket, changes, vars))
	r.live.Follow(r.gateway.Stream(t, h.SSE, "query @live "+podList, nil))
	r.subscribedAt = time.Now()
}

func (r *replica) unsubscribe(t *testing.T) {
	r.changes.Drop(t)
	r.live.Drop(t)
}

// renewStreams reconnects the clients before the harness would end their streams.
func (r *replica) renewStreams(t *testing.T) {
	if r.gateway != nil && time.Since(r.subscribedAt) > streamLife {
		r.unsubscribe(t)
		r.subscribe(t)
	}
}

func (r *replica) leads() bool {
	if r.gateway == nil {
		return false
	}
	log := r.gateway.Log()
	return strings.LastIndex(log, `msg="holding the lease"`) > strings.LastIndex(log, `msg="no longer holding the lease"`)
}

// list returns the gateway's pods, and whether it calls them complete. A dead one calls nothing so.
func (r *replica) list(t h.T) (state string, complete bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.gateway == nil {
		return "", false
	}
	pods := r.gateway.Query(t, podList, nil).Get("pods")
	return describe(pods.Get("items").Array()), pods.Get("coverage.complete").Bool()
}

// ask checks that an answer that is called complete was true within the bound.
func (r *replica) ask(t *testing.T, stateLog *stateLog) {
	asked := time.Now()
	state, complete := r.list(t)
	if !complete {
		r.partial++
		return
	}
	age, held := stateLog.age(state, asked)
	require.True(t, held, "at %s, a complete answer that was never true:\n%s", asked.Format(time.StampMilli), state)
	require.LessOrEqual(t, age, bound, "at %s, a complete answer that is too old", asked.Format(time.StampMilli))
	r.complete, r.oldest = r.complete+1, max(r.oldest, age)
}

// awaitAgreement waits until a query and both streams have exactly the cluster's pods.
func (r *replica) awaitAgreement(t *testing.T, stateLog *stateLog) {
	t.Helper()
	h.Eventually(t, func(t h.T) {
		state, complete := r.list(t)
		assert.True(t, complete)
		assert.Equal(t, stateLog.present(), state, "the query")
		r.changes.Check(t, func() { assert.Equal(t, stateLog.present(), describe(r.changes.Objects()), "the change stream") })
		r.live.Check(t, func() {
			assert.Equal(t, stateLog.present(), describe(gjson.Get(r.live.Answer, "pods.items").Array()), "the live query")
		})
	})
}
