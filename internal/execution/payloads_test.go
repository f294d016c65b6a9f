package execution

import (
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/internal/admission"
)

// A subscription has no page size, so only one object that is over a limit by itself may end it.
func TestASnapshotIsDividedToFitTheLimits(t *testing.T) {
	const query = "subscription { pods { synced changes { id object { yaml } } } }"
	for name, limits := range map[string]admission.Limits{"work": {Work: 50_000}, "response size": {ResponseBytes: 100 << 10}} {
		ids := map[string]bool{}
		newGateway(t, limits).each(t, query, nil, func(r *graphql.Response) bool {
			require.Empty(t, r.Errors, name)
			for _, id := range gjson.GetBytes(r.Data, "pods.changes.#.id").Array() {
				require.False(t, ids[id.Str], name)
				ids[id.Str] = true
			}
			return !gjson.GetBytes(r.Data, "pods.synced").Bool()
		})
		require.Len(t, ids, 1000, name)
	}
	wantFailure(t, newGateway(t, admission.Limits{ResponseBytes: 1 << 10}).last(t, query), "LIMIT_EXCEEDED", "the response is over")
}
