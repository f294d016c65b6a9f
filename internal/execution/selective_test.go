package execution

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// The limits are too low to read the pods one by one, or to keep anything for each.
func TestASelectiveSubscriptionIsServedWhereItsQueryIs(t *testing.T) {
	const list = `pods(filter: {where: [{path: "node.name", eq: "node-7"}, {path: "name", contains: "web-100-"}]})`
	fleet := busyFleet()
	g := gatewayOver(t, fleet, admission.Limits{Work: 9000, StreamBytes: 256 << 10})
	g.opts.Columns = view.NewColumns(fleet.Store, 1<<30)

	answer := g.first(t, `{ `+list+` { totalCount } }`, nil)
	require.Empty(t, answer.Errors)
	require.JSONEq(t, `{"pods":{"totalCount":4}}`, string(answer.Data))
	snapshot := g.first(t, `subscription { `+list+` { synced changes { type } } }`, nil)
	require.Empty(t, snapshot.Errors)
	require.JSONEq(t, `{"pods":{"synced":true,"changes":[{"type":"ADDED"},{"type":"ADDED"},{"type":"ADDED"},{"type":"ADDED"}]}}`, string(snapshot.Data))
}
