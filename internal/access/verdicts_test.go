package access

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache"
)

func TestVerdictsAreKeptForAWhile(t *testing.T) {
	inWorld(t, func(w *world) {
		w.bind("ann", "a", true)
		w.bind("bob", "b", true)
		w.settle()
		for range 2 {
			allowed, all := w.rights("ann").Namespaces(listPods)
			assert.Equal(w, []string{"a"}, allowed)
			assert.True(w, all)
		}
		assert.Equal(w, []string{"ann/", "ann/a"}, w.reviewed())
		assert.False(w, w.allows("bob", "a"), "a verdict is one caller's")

		// As an authorizer other than RBAC may, without any binding changing.
		w.set(func() { w.grants["ann/a"] = false })
		time.Sleep(verdictTTL - time.Second)
		assert.True(w, w.allows("ann", "a"))
		time.Sleep(time.Second)
		assert.False(w, w.allows("ann", "a"))
	})
}

func TestBindingDropsItsNamespacesVerdictsTwice(t *testing.T) {
	inWorld(t, func(w *world) {
		w.set(func() { w.grants["ann/a"], w.grants["ann/b"] = true, true })
		require.True(w, w.allows("ann", "a") && w.allows("ann", "b"))
		w.reviewed()

		w.bind("ann", "a", true)
		time.Sleep(2 * followEvery)
		require.True(w, w.allows("ann", "a") && w.allows("ann", "b"), "the authorizer lags")
		assert.Equal(w, []string{"ann/a"}, w.reviewed())
		w.set(func() { w.grants["ann/a"] = false })
		time.Sleep(authorizerLag + followEvery)
		assert.False(w, w.allows("ann", "a"))
	})
}

func TestGrace(t *testing.T) {
	for name, outage := range map[string]func(*world){
		"refusing": func(w *world) { w.set(func() { w.refusing = true }) },
		"silent":   func(w *world) { w.set(func() { w.delay = time.Hour }) },
		"stale": func(w *world) {
			w.set(func() { w.delay = time.Hour })
			w.cluster.SetState(cache.Stale, "gone")
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.set(func() { w.grants["ann/a"] = true })
				require.True(w, w.allows("ann", "a"))
				_, err := w.Authenticate(w.Context(), "ann")
				require.NoError(w, err)
				lapse := time.Now().Add(testGrace)
				outage(w)
				for time.Until(lapse) > 2*reviewTimeout {
					allowed, took, err := w.check("ann", "a")
					require.NoError(w, err)
					require.True(w, allowed)
					require.LessOrEqual(w, took, 2*patience)

					began := time.Now()
					_, err = w.Authenticate(w.Context(), "ann")
					require.NoError(w, err)
					require.LessOrEqual(w, time.Since(began), patience)
					time.Sleep(700 * time.Millisecond)
				}

				time.Sleep(time.Until(lapse))
				allowed, _, err := w.check("ann", "a")
				assert.False(w, allowed)
				assert.Equal(w, errNoAnswer, err)
				time.Sleep(tokenTTL)
				_, err = w.Authenticate(w.Context(), "ann")
				assert.ErrorContains(w, err, "cannot be checked")

				w.set(func() { w.refusing, w.delay = false, 0 })
				w.cluster.SetState(cache.Ready, "")
				time.Sleep(2 * reviewTimeout)
				assert.True(w, w.allows("ann", "a"))
			})
		})
	}
}

func TestSlowReviewReplacesItsStandIn(t *testing.T) {
	inWorld(t, func(w *world) {
		w.set(func() { w.grants["ann/"] = true })
		require.True(w, w.allows("ann", ""))
		w.set(func() { w.grants["ann/"], w.delay = false, 2*patience })
		time.Sleep(verdictTTL)
		assert.True(w, w.allows("ann", ""))
		time.Sleep(patience + time.Millisecond)
		assert.False(w, w.allows("ann", ""))
	})
}

func TestDroppedVerdictHasNoGrace(t *testing.T) {
	inWorld(t, func(w *world) {
		w.set(func() { w.grants["ann/a"] = true })
		require.True(w, w.allows("ann", "a"))
		w.bind("ann", "a", false)
		w.set(func() { w.refusing = true })
		w.settle()
		allowed, _, err := w.check("ann", "a")
		assert.False(w, allowed)
		assert.Equal(w, errNoAnswer, err)
	})
}

func TestOnlyChangedAnswersRestartAStream(t *testing.T) {
	inWorld(t, func(w *world) {
		stream := w.rights("ann")
		allowed, _ := stream.Namespaces(listPods)
		require.Empty(w, allowed)
		w.bind("bob", "a", true)
		w.bind("ann", "b", false)
		assert.False(w, changesWithin(stream, 2*verdictTTL))
		w.bind("ann", "c", true)
		assert.True(w, changesWithin(stream, time.Second))

		stream = w.rights("ann")
		require.True(w, stream.Allows(listPods, cache.Key{Namespace: "c"}))
		w.settle()
		w.set(func() { w.grants["ann/c"] = false })
		assert.True(w, changesWithin(stream, verdictTTL+reaskEvery+doubtEvery), "without any binding changing")
		assert.True(w, stream.Allows(listPods, cache.Key{Namespace: "c"}), "one operation keeps to its answers")
	})
}

func TestLongQueueDelaysOnlyItsCaller(t *testing.T) {
	inWorld(t, func(w *world) {
		const delay = 100 * time.Millisecond
		w.set(func() { w.delay = delay })
		namespaces := make([]string, 200)
		for i := range namespaces {
			namespaces[i] = fmt.Sprint(i)
		}
		w.rights("ann").Expect(listPods, namespaces)
		time.Sleep(delay / 2)
		_, took, err := w.check("bob", "")
		require.NoError(w, err)
		assert.Equal(w, delay, took)
	})
}

func TestLimitsOnQuestions(t *testing.T) {
	inWorld(t, func(w *world) {
		_, _, err := w.check("ann", strings.Repeat("n", maxQuestionSize))
		assert.Equal(w, errLongQuestion, err)

		r := w.rights("ann")
		r.(*reviewed).named = maxQuestions - 1
		_, err = r.Check(listPods, cache.Key{Namespace: "last"})
		require.NoError(w, err)
		w.reviewed()
		r.Expect(listPods, []string{"more"})
		_, err = r.Check(listPods, cache.Key{Namespace: "more"})
		assert.Equal(w, errTooManyQuestions, err)
		assert.Equal(w, err, r.Trouble("home"))
		assert.Empty(w, w.reviewed())
	})
}

func TestFullCourtForgetsItsLargestCaller(t *testing.T) {
	c := &court{dockets: map[string]*docket{}}
	g := &Gate{queues: queues{byUser: map[string]*queue{}}}
	ask := func(user string, n int) *verdict {
		// From the third question on, the user comes with another token.
		caller := &Caller{Identity: Identity{User: user}, key: user + fmt.Sprint(n/2), gate: g}
		return c.find(caller, asked{Key: cache.Key{Name: fmt.Sprint(n)}}, func(chan struct{}, *verdict, *verdict) { <-t.Context().Done() })
	}
	modest, greedy := ask("bob", 0), ask("ann", 0)
	ask("ann", 1)
	c.size = maxVerdicts
	ask("bob", 1)
	assert.Same(t, modest, ask("bob", 0))
	assert.NotSame(t, greedy, ask("ann", 0))

	for range maxWaiting {
		g.queues.enter("ann", &court{})
	}
	_, err := ask("ann", 2).wait(t.Context())
	assert.Equal(t, errTooManyWaiting, err)
}

func TestRevokedTokenEndsAStream(t *testing.T) {
	inWorld(t, func(w *world) {
		caller, err := w.Authenticate(w.Context(), "ann")
		require.NoError(w, err)
		ctx, cancel := w.Hold(w.Context(), "ann", caller)
		defer cancel()
		time.Sleep(5 * time.Minute)
		require.NoError(w, ctx.Err())
		w.set(func() { w.grants["revoked ann"] = true })
		time.Sleep(time.Minute)
		assert.ErrorContains(w, context.Cause(ctx), "the token is not valid")
	})
}

func TestReservedNamesCountOnlyWhereTheyWereVouchedFor(t *testing.T) {
	groups := []string{"dev", "kubeadm:cluster-admins", "system:masters", "tem:masters"}
	in := func(user string, mode Mode, cluster string) Identity {
		g := &Gate{opts: Options{Mode: mode, AuthCluster: "home", Prefixes: map[string]Prefixes{"odd": {"corp:", "sys"}}}}
		return g.newCaller(Identity{User: user, UID: "1", Groups: groups}, time.Time{}).in(cluster)
	}
	away := Identity{User: "ann", Groups: []string{authenticatedGroup, "dev", "tem:masters"}}
	assert.Equal(t, away, in("ann", ModeKubernetes, "other"))
	assert.Equal(t, away, in("ann", ModeOIDC, "home"))
	for _, user := range []string{"system:node:a", "kubeadm:joiner"} {
		assert.Equal(t, Identity{User: user, UID: "1", Groups: append([]string{authenticatedGroup}, groups...)}, in(user, ModeKubernetes, "home"))
		assert.Zero(t, in(user, ModeKubernetes, "other"))
		assert.Zero(t, in(user, ModeOIDC, "home"))
		assert.Equal(t, Identity{User: "corp:" + user, Groups: []string{"sysdev", "syskubeadm:cluster-admins", "syssystem:masters"}},
			in(user, ModeKubernetes, "odd"))
	}
	assert.Contains(t, in("ann", ModeKubernetes, "odd").Groups, authenticatedGroup)
	assert.Zero(t, in("ann ", ModeKubernetes, "home"))
	spaced := (&Gate{}).newCaller(Identity{User: "ann", Groups: []string{" system:masters"}}, time.Time{})
	assert.Equal(t, Identity{User: "ann", Groups: []string{authenticatedGroup}}, spaced.in("other"))
}
