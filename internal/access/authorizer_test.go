package access

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache"
)

func TestDecisionsAreCached(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.bind("ann", "a", true)
		f.bind("bob", "b", true)
		f.settle()
		for range 2 {
			allowed, all := f.rights("ann").Namespaces(listPods)
			assert.Equal(f, []string{"a"}, allowed)
			assert.True(f, all)
		}
		assert.Equal(f, []string{"ann/", "ann/a"}, f.reviewed())
		assert.False(f, f.allows("bob", "a"), "a decision is one caller's")

		// As an authorizer other than RBAC may, without any binding changing.
		f.set(func() { f.grants["ann/a"] = false })
		time.Sleep(decisionTTL - time.Second)
		assert.True(f, f.allows("ann", "a"))
		time.Sleep(time.Second)
		assert.False(f, f.allows("ann", "a"))
	})
}

func TestBindingDropsItsNamespacesDecisionsTwice(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.set(func() { f.grants["ann/a"], f.grants["ann/b"] = true, true })
		require.True(f, f.allows("ann", "a") && f.allows("ann", "b"))
		f.reviewed()

		f.bind("ann", "a", true)
		time.Sleep(2 * rbacPollInterval)
		require.True(f, f.allows("ann", "a") && f.allows("ann", "b"), "the authorizer lags")
		assert.Equal(f, []string{"ann/a"}, f.reviewed())
		f.set(func() { f.grants["ann/a"] = false })
		time.Sleep(authorizerLag + rbacPollInterval)
		assert.False(f, f.allows("ann", "a"))
	})
}

func TestGrace(t *testing.T) {
	for name, outage := range map[string]func(*fixture){
		"refusing": func(f *fixture) { f.set(func() { f.refusing = true }) },
		"silent":   func(f *fixture) { f.set(func() { f.delay = time.Hour }) },
		"stale": func(f *fixture) {
			f.set(func() { f.delay = time.Hour })
			f.cluster.SetState(cache.Stale, "gone")
		},
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(f *fixture) {
				f.set(func() { f.grants["ann/a"] = true })
				require.True(f, f.allows("ann", "a"))
				end := time.Now().Add(testGrace)
				outage(f)
				for time.Until(end) > 2*ReviewTimeout {
					allowed, took, err := f.check("ann", "a")
					require.NoError(f, err)
					require.True(f, allowed)
					require.LessOrEqual(f, took, 2*FallbackDelay)
					time.Sleep(700 * time.Millisecond)
				}

				time.Sleep(time.Until(end))
				allowed, _, err := f.check("ann", "a")
				assert.False(f, allowed)
				assert.Equal(f, errNoAnswer, err)

				f.set(func() { f.refusing, f.delay = false, 0 })
				f.cluster.SetState(cache.Ready, "")
				time.Sleep(2 * ReviewTimeout)
				assert.True(f, f.allows("ann", "a"))
			})
		})
	}
}

func TestSlowReviewReplacesItsFallback(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.set(func() { f.grants["ann/"] = true })
		require.True(f, f.allows("ann", ""))
		f.set(func() { f.grants["ann/"], f.delay = false, 2*FallbackDelay })
		time.Sleep(decisionTTL)
		assert.True(f, f.allows("ann", ""))
		time.Sleep(FallbackDelay + time.Millisecond)
		assert.False(f, f.allows("ann", ""))
	})
}

func TestDroppedDecisionHasNoGrace(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.set(func() { f.grants["ann/a"] = true })
		require.True(f, f.allows("ann", "a"))
		f.bind("ann", "a", false)
		f.set(func() { f.refusing = true })
		f.settle()
		allowed, _, err := f.check("ann", "a")
		assert.False(f, allowed)
		assert.Equal(f, errNoAnswer, err)
	})
}

func TestOnlyChangedAnswersRestartAStream(t *testing.T) {
	withFixture(t, func(f *fixture) {
		stream := f.rights("ann")
		allowed, _ := stream.Namespaces(listPods)
		require.Empty(f, allowed)
		f.bind("bob", "a", true)
		f.bind("ann", "b", false)
		assert.False(f, changesWithin(stream, 2*decisionTTL))
		f.bind("ann", "c", true)
		assert.True(f, changesWithin(stream, time.Second))

		stream = f.rights("ann")
		require.True(f, stream.Allows(listPods, cache.Key{Namespace: "c"}))
		f.settle()
		f.set(func() { f.grants["ann/c"] = false })
		assert.True(f, changesWithin(stream, decisionTTL+recheckInterval+invalidationPollInterval), "without any binding changing")
		assert.True(f, stream.Allows(listPods, cache.Key{Namespace: "c"}), "one operation keeps to its answers")
	})
}

func TestLongQueueDelaysOnlyItsCaller(t *testing.T) {
	withFixture(t, func(f *fixture) {
		const delay = 100 * time.Millisecond
		f.set(func() { f.delay = delay })
		namespaces := make([]string, 200)
		for i := range namespaces {
			namespaces[i] = fmt.Sprint(i)
		}
		f.rights("ann").Prefetch(listPods, namespaces)
		time.Sleep(delay / 2)
		_, took, err := f.check("bob", "")
		require.NoError(f, err)
		assert.Equal(f, delay, took)
	})
}

func TestLimitsOnQuestions(t *testing.T) {
	withFixture(t, func(f *fixture) {
		_, _, err := f.check("ann", strings.Repeat("n", maxQuestionSize))
		assert.Equal(f, errLongQuestion, err)

		r := f.rights("ann")
		r.(*operationRights).named = maxQuestions - 1
		_, err = r.Check(listPods, cache.Key{Namespace: "last"})
		require.NoError(f, err)
		f.reviewed()
		r.Prefetch(listPods, []string{"more"})
		_, err = r.Check(listPods, cache.Key{Namespace: "more"})
		assert.Equal(f, errTooManyQuestions, err)
		assert.Equal(f, err, r.Err("home"))
		assert.Empty(f, f.reviewed())
	})
}

func TestFullCacheEvictsItsLargestCaller(t *testing.T) {
	c := newDecisionCache()
	g := &Authorizer{queues: reviewQueues{byUser: map[string]*reviewQueue{}}}
	ask := func(user string, n int) *review {
		// From the third question on, the user comes with another token.
		caller := &Caller{Identity: Identity{User: user}, key: user + fmt.Sprint(n/2), authorizer: g}
		return c.getOrStart(caller, request{Key: cache.Key{Name: fmt.Sprint(n)}}, func(chan struct{}, *review, *review) { <-t.Context().Done() })
	}
	modest, greedy := ask("bob", 0), ask("ann", 0)
	ask("ann", 1)
	c.size = maxDecisions
	ask("bob", 1)
	assert.Same(t, modest, ask("bob", 0))
	assert.NotSame(t, greedy, ask("ann", 0))

	for range maxWaiting {
		g.queues.enter("ann", &decisionCache{})
	}
	_, err := ask("ann", 2).wait(t.Context())
	assert.Equal(t, errTooManyWaiting, err)
}

func TestReservedNamesAreValidOnlyInTheAuthCluster(t *testing.T) {
	groups := []string{"dev", "kubeadm:cluster-admins", "system:masters", "tem:masters"}
	in := func(user string, mode Mode, cluster string) Identity {
		g := &Authorizer{opts: Options{Mode: mode, AuthCluster: "home", Prefixes: map[string]Prefixes{"odd": {"corp:", "sys"}}}}
		return g.NewCaller(Identity{User: user, UID: "1", Groups: groups}).identityIn(cluster)
	}
	elsewhere := Identity{User: "ann", Groups: []string{AuthenticatedGroup, "dev", "tem:masters"}}
	assert.Equal(t, elsewhere, in("ann", ModeKubernetes, "other"))
	assert.Equal(t, elsewhere, in("ann", ModeOIDC, "home"))
	for _, user := range []string{"system:node:a", "kubeadm:joiner"} {
		assert.Equal(t, Identity{User: user, UID: "1", Groups: append([]string{AuthenticatedGroup}, groups...)}, in(user, ModeKubernetes, "home"))
		assert.Zero(t, in(user, ModeKubernetes, "other"))
		assert.Zero(t, in(user, ModeOIDC, "home"))
		assert.Equal(t, Identity{User: "corp:" + user, Groups: []string{"sysdev", "syskubeadm:cluster-admins", "syssystem:masters"}},
			in(user, ModeKubernetes, "odd"))
	}
	assert.Contains(t, in("ann", ModeKubernetes, "odd").Groups, AuthenticatedGroup)
	assert.Zero(t, in("ann ", ModeKubernetes, "home"))
	spaced := (&Authorizer{}).NewCaller(Identity{User: "ann", Groups: []string{" system:masters"}})
	assert.Equal(t, Identity{User: "ann", Groups: []string{AuthenticatedGroup}}, spaced.identityIn("other"))
}
