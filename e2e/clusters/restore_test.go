package clusters_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// route sends a front's requests to a cluster from one moment to the next, so that no probe fails.
func route(t *testing.T, front *h.Front, to *lab.Cluster) {
	behind := h.NewFront(t, to)
	front.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		r.Header.Set("Authorization", "Bearer "+to.Config.BearerToken)
		behind.Forward(w, r)
		return true
	})
	front.Disconnect()
}

func TestClusterIsReplacedBetweenTwoProbes(t *testing.T) {
	t.Parallel()
	live, standby := lab.New(t, lab.Options{}), lab.New(t, lab.Options{})
	create := func(c *lab.Cluster, prefix string, n int) {
		for i := range n {
			fixture.PlainPod(t, c, "default", fmt.Sprint(prefix, "-", i), "")
		}
	}
	create(live, "first", 3)
	front := h.NewFront(t, live)
	kubeconfig := h.Kubeconfig(t, front)
	withRedis := append(lab.NewRedis(t, lab.RedisOptions{}).Flags(), "--kubeconfig", kubeconfig)
	gateways := []*h.Gateway{h.Serve(t, front), h.Start(t, nil, withRedis...).Ready(t), h.Start(t, nil, withRedis...).Ready(t)}
	stream, streamed := fixture.Subscribe(t, gateways[0], "pods", nil, "uid"), map[string]string{}
	for _, change := range stream.Snapshot() {
		streamed[change.Get("id").Str] = change.Get("object.uid").Str
	}

	// agree waits until every gateway, and the stream without a reset, have the pods of the live cluster.
	agree := func() {
		t.Helper()
		want := h.Strings(h.Get(t, live, "/api/v1/pods").Get("items.#.metadata.uid"))
		for _, g := range gateways {
			h.Eventually(t, func(t h.T) {
				pods := g.Query(t, `{ pods(first: 1000) { items { uid } coverage { complete } } }`, nil).Get("pods")
				assert.ElementsMatch(t, want, h.Strings(pods.Get("items.#.uid")))
				assert.True(t, pods.Get("coverage.complete").Bool())
			})
		}
		for slices.Sort(want); !slices.Equal(want, slices.Sorted(maps.Values(streamed))); {
			for _, change := range stream.Changes() {
				streamed[change.Get("id").Str] = change.Get("object.uid").Str
				if change.Get("type").Str == "DELETED" {
					delete(streamed, change.Get("id").Str)
				}
			}
		}
	}
	switchOver := func() {
		t.Helper()
		live, standby = standby, live
		route(t, front, live)
		agree()
	}

	t.Log("rebuilt, with higher resourceVersions than the old cluster had")
	create(standby, "rebuilt", 30)
	switchOver()

	for _, restored := range []struct {
		name          string
		lost, created int
	}{{"behind", 40, 2}, {"overtaken", 2, 40}} {
		t.Log("restored from a backup, and", restored.name)
		backup, err := live.Backup()
		require.NoError(t, err)
		require.NoError(t, standby.Restore(t.Context(), backup))
		create(live, "lost-"+restored.name, restored.lost)
		create(standby, restored.name, restored.created)
		agree()
		switchOver()
	}
}
