package redis

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache"
)

func claimOf(uid string, since int64, confirmations uint64) claim {
	return claim{origin{cache.NewIdentity(uid, "shared"), "shared"}, since, confirmations}
}

func verdictOf(a *arbiter, own claim, others ...claim) error {
	byID := map[string]claim{}
	for i, other := range others {
		byID[string(rune('a'+i))] = other
	}
	_, verdict := a.judge(own, byID)
	return verdict
}

// excluded returns the arbiter of a replica that began at 20 and finds "ours", after a fleet from 10 that finds "theirs".
func excluded(t *testing.T) *arbiter {
	a := &arbiter{since: 20}
	require.ErrorIs(t, verdictOf(a, claimOf("ours", 20, 1), claimOf("theirs", 10, 7)), ErrUnverified)
	require.ErrorIs(t, verdictOf(a, claimOf("ours", 20, 5), claimOf("theirs", 10, 8)), ErrUnverified, "that check may have begun before")
	require.ErrorIs(t, verdictOf(a, claimOf("ours", 20, 6), claimOf("theirs", 10, 9)), ErrUnverified)
	require.ErrorIs(t, verdictOf(a, claimOf("ours", 20, 7), claimOf("theirs", 10, 9)), ErrUnverified, "so may this")
	require.ErrorIs(t, verdictOf(a, claimOf("ours", 20, 8), claimOf("theirs", 10, 9)), ErrOtherFleet)
	return a
}

func TestOnlyTheLaterFleetIsExcluded(t *testing.T) {
	assert.ErrorIs(t, verdictOf(excluded(t), claimOf("ours", 20, 9)), ErrOtherFleet, "the senior fleet may be restarting")
	senior := &arbiter{since: 10}
	for n := range uint64(10) {
		require.NoError(t, verdictOf(senior, claimOf("theirs", 10, n+1), claimOf("ours", 20, n+1)))
	}
}

func TestAFleetKeepsItsSeniorityThroughADeploy(t *testing.T) {
	a := &arbiter{since: 30}
	require.NoError(t, verdictOf(a, claimOf("ours", 30, 1), claimOf("ours", 10, 1)))
	assert.NoError(t, verdictOf(a, claimOf("ours", 10, 2), claimOf("theirs", 20, 1)))
}

func TestAClaimThatIsNotConfirmedExcludesNobody(t *testing.T) {
	a := &arbiter{since: 20}
	for n := range uint64(10) {
		require.ErrorIs(t, verdictOf(a, claimOf("rebuilt", 20, n+1), claimOf("old", 10, 3)), ErrUnverified)
	}
	assert.NoError(t, verdictOf(a, claimOf("rebuilt", 20, 11), claimOf("old", 10, 3), claimOf("rebuilt", 10, 4)))
}

func TestAnExclusionEndsWhenTheSeniorFleetAgrees(t *testing.T) {
	a := excluded(t)
	assert.ErrorIs(t, verdictOf(a, claimOf("ours", 20, 9), claimOf("ours", 15, 1)), ErrOtherFleet, "one of its own")
	assert.ErrorIs(t, verdictOf(a, claimOf("ours", 20, 9), claimOf("", 10, 1)), ErrOtherFleet, "only the authority is the same")
	assert.NoError(t, verdictOf(a, claimOf("ours", 20, 9), claimOf("ours", 10, 10)))
}

func TestARotationOfTheAuthorityExcludesNobody(t *testing.T) {
	for bundle, want := range map[string]error{"both": ErrUnverified, "another": ErrOtherFleet} {
		a := &arbiter{since: 20}
		var verdict error
		for n := range uint64(10) {
			verdict = verdictOf(a,
				claim{origin{cache.NewIdentity("", "new"), "both"}, 20, n + 1},
				claim{origin{cache.NewIdentity("", "old"), bundle}, 10, n + 1})
		}
		assert.ErrorIs(t, verdict, want)
	}
}

func TestAnExclusionOutlastsItsCluster(t *testing.T) {
	for verdict, want := range map[error]error{ErrOtherFleet: ErrOtherFleet, ErrUnverified: nil} {
		m := newMembership(&Client{})
		c := m.claimantFor(Endpoint{Name: "registered", Authority: func() string { return "" }}, slog.Default())
		m.record(c, verdict)
		m.remove(c)
		assert.Equal(t, want, m.barred())
	}
}
