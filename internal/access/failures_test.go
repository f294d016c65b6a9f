package access

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
)

func TestStaleClusterThatAnswersIsAsked(t *testing.T) {
	inWorld(t, func(w *world) {
		w.set(func() { w.grants["ann/a"], w.grants["bob/a"] = true, true })
		require.True(w, w.allows("ann", "a"))
		_, err := w.Authenticate(w.Context(), "ann")
		require.NoError(w, err)

		w.cluster.SetState(cache.Stale, "another replica has lost its route")
		w.set(func() { w.grants["ann/a"], w.grants["revoked ann"], w.delay = false, true, patience/2 })
		time.Sleep(verdictTTL)
		assert.False(w, w.allows("ann", "a"))
		_, err = w.Authenticate(w.Context(), "ann")
		assert.Equal(w, code.Unauthenticated, code.Of(err))
		_, err = w.Authenticate(w.Context(), "bob")
		assert.NoError(w, err)
		assert.True(w, w.allows("bob", "a"))
	})
}

func TestNobodyWaitsLongForAStaleClusterThatIsSilent(t *testing.T) {
	inWorld(t, func(w *world) {
		w.set(func() { w.grants["ann/"], w.delay = true, time.Hour })
		w.cluster.SetState(cache.Stale, "gone")
		var waited time.Duration
		for range 100 {
			_, took, err := w.check("ann", "")
			require.Equal(w, errNoAnswer, err)
			waited += took
			time.Sleep(700 * time.Millisecond)
		}
		assert.Equal(w, patience, waited, "only the first question waits")

		w.set(func() { w.delay = time.Millisecond })
		time.Sleep(2 * reviewTimeout)
		_, _, _ = w.check("ann", "") // Nobody waits for this review, which finds the cluster again.
		time.Sleep(patience)
		assert.True(w, w.allows("ann", ""))
	})
}

func TestEvaluationErrorIsNoDenial(t *testing.T) {
	inWorld(t, func(w *world) {
		w.bind("bob", "b", true)
		w.settle()
		w.set(func() { w.grants["ann/"] = true })
		require.True(w, w.allows("ann", ""))

		w.set(func() { w.grants["ann/"], w.failure = false, "the webhook does not answer" })
		time.Sleep(verdictTTL)
		assert.True(w, w.allows("ann", ""), "the last verdict stands in")
		time.Sleep(testGrace)
		_, _, err := w.check("ann", "")
		assert.Equal(w, errUndecided, err)

		assert.True(w, w.allows("bob", "b"), "what RBAC allows is allowed all the same")
		rights := w.rights("bob")
		allowed, _ := rights.Namespaces(listPods)
		assert.Equal(w, []string{"b"}, allowed)
		assert.Equal(w, errUndecided, rights.Trouble("home"))
	})
}

func TestTokenReviewErrorIsARefusalOnlyIfItSaysSo(t *testing.T) {
	for message, refused := range map[string]bool{
		"":                     true,
		"invalid bearer token": true,
		`[invalid bearer token, service account token has been invalidated]`:                                                  true,
		`[invalid bearer token, serviceaccounts "robot" not found]`:                                                           true,
		`[invalid bearer token, service account UID (1) does not match claim (2)]`:                                            true,
		`[invalid bearer token, go-jose/go-jose: error in cryptographic primitive]`:                                           true,
		`[invalid bearer token, oidc: email not verified]`:                                                                    true,
		`[invalid bearer token, service account token has expired, Post "https://a": i/o timeout]`:                            true,
		`[invalid bearer token, Post "https://a": dial tcp: connection refused]`:                                              false,
		`[invalid bearer token, Post "https://a": x509: certificate has expired or is not yet valid]`:                         false,
		`[invalid bearer token, oidc: verify token: failed to verify signature: fetching keys: EOF]`:                          false,
		`[invalid bearer token, oidc: authenticator not initialized]`:                                                         false,
		`[invalid bearer token, unknown]`:                                                                                     true,
		`[invalid bearer token, [invalid bearer token, unknown]]`:                                                             true,
		`[invalid bearer token, the server has asked for the client to provide credentials]`:                                  true,
		`[invalid bearer token, Token does not match server's copy]`:                                                          true,
		`[invalid bearer token, oidc: verify token: oidc: token is expired (Token Expiry: 2020-01-01)]`:                       true,
		`[invalid bearer token, Token has been invalidated, Post "https://a": x509: certificate signed by unknown authority]`: true,
		`[invalid bearer token, an error on the server ("unknown") has prevented the request from succeeding]`:                false,
		`[invalid bearer token, an error on the server ("backend not found") has prevented the request from succeeding]`:      false,
		`[invalid bearer token, the server rejected our request for an unknown reason]`:                                       false,
		`etcdserver: request timed out`:                                                                                       false,
	} {
		inWorld(t, func(w *world) {
			_, err := w.Authenticate(w.Context(), "ann")
			require.NoError(w, err)
			w.set(func() { w.grants["revoked ann"], w.grants["revoked bob"], w.failure = true, true, message })
			time.Sleep(tokenTTL)
			_, known := w.Authenticate(w.Context(), "ann")
			_, unknown := w.Authenticate(w.Context(), "bob")
			if refused {
				assert.Equal(w, code.Unauthenticated, code.Of(known), message)
				assert.Equal(w, code.Unauthenticated, code.Of(unknown), message)
			} else {
				assert.NoError(w, known, message)
				assert.Equal(w, code.Unavailable, code.Of(unknown), message)
			}
		})
	}
}

func TestRequiredClaimsMustBeWellFormed(t *testing.T) {
	for _, pairs := range [][]string{{"hd"}, {"=a"}, {"hd=a", "hd=b"}} {
		_, err := parseRequiredClaims(pairs)
		assert.ErrorContains(t, err, "--oidc-required-claim", pairs)
	}
	required, err := parseRequiredClaims([]string{"a=b=c", "d="})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a": "b=c", "d": ""}, required)
}
