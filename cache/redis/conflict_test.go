package redis

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache"
)

func reportOf(uid string, since int64, confirmations uint64) identityReport {
	return identityReport{Origin{cache.NewIdentity(uid, "shared"), "shared"}, since, confirmations}
}

func resultOf(a *conflictDetector, own identityReport, others ...identityReport) error {
	byID := map[string]identityReport{}
	for i, other := range others {
		byID[string(rune('a'+i))] = other
	}
	_, result := a.evaluate(own, byID)
	return result
}

// excluded returns the detector of a replica that began at 20 and finds "ours", after a fleet from 10 that finds "theirs".
func excluded(t *testing.T) *conflictDetector {
	a := &conflictDetector{since: 20}
	require.ErrorIs(t, resultOf(a, reportOf("ours", 20, 1), reportOf("theirs", 10, 7)), ErrUnverified)
	require.ErrorIs(t, resultOf(a, reportOf("ours", 20, 5), reportOf("theirs", 10, 8)), ErrUnverified, "that probe may have begun before")
	require.ErrorIs(t, resultOf(a, reportOf("ours", 20, 6), reportOf("theirs", 10, 9)), ErrUnverified)
	require.ErrorIs(t, resultOf(a, reportOf("ours", 20, 7), reportOf("theirs", 10, 9)), ErrUnverified, "so may this")
	require.ErrorIs(t, resultOf(a, reportOf("ours", 20, 8), reportOf("theirs", 10, 9)), ErrOtherFleet)
	return a
}

func TestOnlyTheLaterFleetIsExcluded(t *testing.T) {
	assert.ErrorIs(t, resultOf(excluded(t), reportOf("ours", 20, 9)), ErrOtherFleet, "the older fleet may be restarting")
	older := &conflictDetector{since: 10}
	for n := range uint64(10) {
		require.NoError(t, resultOf(older, reportOf("theirs", 10, n+1), reportOf("ours", 20, n+1)))
	}
}

func TestAFleetKeepsItsAgeThroughADeploy(t *testing.T) {
	a := &conflictDetector{since: 30}
	require.NoError(t, resultOf(a, reportOf("ours", 30, 1), reportOf("ours", 10, 1)))
	assert.NoError(t, resultOf(a, reportOf("ours", 10, 2), reportOf("theirs", 20, 1)))
}

func TestAReportThatIsNotConfirmedExcludesNobody(t *testing.T) {
	a := &conflictDetector{since: 20}
	for n := range uint64(10) {
		require.ErrorIs(t, resultOf(a, reportOf("rebuilt", 20, n+1), reportOf("old", 10, 3)), ErrUnverified)
	}
	assert.NoError(t, resultOf(a, reportOf("rebuilt", 20, 11), reportOf("old", 10, 3), reportOf("rebuilt", 10, 4)))
}

func TestAnExclusionEndsWhenTheOlderFleetAgrees(t *testing.T) {
	a := excluded(t)
	assert.ErrorIs(t, resultOf(a, reportOf("ours", 20, 9), reportOf("ours", 15, 1)), ErrOtherFleet, "one of its own")
	assert.ErrorIs(t, resultOf(a, reportOf("ours", 20, 9), reportOf("", 10, 1)), ErrOtherFleet, "only the authority is the same")
	assert.NoError(t, resultOf(a, reportOf("ours", 20, 9), reportOf("ours", 10, 10)))
}

func TestARotationOfTheAuthorityExcludesNobody(t *testing.T) {
	for bundle, want := range map[string]error{"both": ErrUnverified, "another": ErrOtherFleet} {
		a := &conflictDetector{since: 20}
		var result error
		for n := range uint64(10) {
			result = resultOf(a,
				identityReport{Origin{cache.NewIdentity("", "new"), "both"}, 20, n + 1},
				identityReport{Origin{cache.NewIdentity("", "old"), bundle}, 10, n + 1})
		}
		assert.ErrorIs(t, result, want)
	}
}

func TestAnExclusionOutlastsItsCluster(t *testing.T) {
	for result, want := range map[error]error{ErrOtherFleet: ErrOtherFleet, ErrUnverified: nil} {
		c := &Client{}
		c.membership = newMembership(c)
		v := c.Verifier(Endpoint{Name: "registered", Authority: func() string { return "" }}, slog.Default())
		c.membership.record(v, result)
		v.Close()
		assert.Equal(t, want, c.CheckMembership())
	}
}
