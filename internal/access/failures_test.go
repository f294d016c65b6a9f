package access

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache"
)

func TestStaleClusterThatAnswersIsAsked(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.set(func() { f.grants["ann/a"], f.grants["bob/a"] = true, true })
		require.True(f, f.allows("ann", "a"))

		f.cluster.SetState(cache.Stale, "another replica has lost its route")
		f.set(func() { f.grants["ann/a"], f.delay = false, FallbackDelay/2 })
		time.Sleep(decisionTTL)
		assert.False(f, f.allows("ann", "a"))
		assert.True(f, f.allows("bob", "a"))
	})
}

func TestNobodyWaitsLongForAStaleClusterThatIsSilent(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.set(func() { f.grants["ann/"], f.delay = true, time.Hour })
		f.cluster.SetState(cache.Stale, "gone")
		var waited time.Duration
		for range 100 {
			_, took, err := f.check("ann", "")
			require.Equal(f, errNoAnswer, err)
			waited += took
			time.Sleep(700 * time.Millisecond)
		}
		assert.Equal(f, FallbackDelay, waited, "only the first question waits")

		f.set(func() { f.delay = time.Millisecond })
		time.Sleep(2 * ReviewTimeout)
		_, _, _ = f.check("ann", "") // Nobody waits for this review, which finds the cluster again.
		time.Sleep(FallbackDelay)
		assert.True(f, f.allows("ann", ""))
	})
}

func TestEvaluationErrorIsNoDenial(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.bind("bob", "b", true)
		f.settle()
		f.set(func() { f.grants["ann/"] = true })
		require.True(f, f.allows("ann", ""))

		f.set(func() { f.grants["ann/"], f.failure = false, "the webhook does not answer" })
		time.Sleep(decisionTTL)
		assert.True(f, f.allows("ann", ""), "the last decision is the fallback")
		time.Sleep(testGrace)
		_, _, err := f.check("ann", "")
		assert.Equal(f, errAuthorizerFailed, err)

		assert.True(f, f.allows("bob", "b"), "what RBAC allows is allowed all the same")
		rights := f.rights("bob")
		allowed, _ := rights.Namespaces(listPods)
		assert.Equal(f, []string{"b"}, allowed)
		assert.Equal(f, errAuthorizerFailed, rights.Err("home"))
	})
}
