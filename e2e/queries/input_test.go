package queries_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestBadInputNamesTheCause(t *testing.T) {
	t.Parallel()
	g := h.Serve(t, fixture.Bare(t))
	cursor := g.Query(t, `{ namespaces(first: 1) { pageInfo { endCursor } } }`, nil).Get("namespaces.pageInfo.endCursor").Raw
	for name, test := range map[string]struct{ field, want string }{
		"label selector":          {`pods(filter: {labelSelector: "app in (a"}) { totalCount }`, `label selector "app in \(a"`},
		"cluster selector":        {`pods(filter: {clusterSelector: "=prod"}) { totalCount }`, `cluster selector "=prod"`},
		"selector of clusters":    {`clusters(selector: "a b") { totalCount }`, "(?i)selector"},
		"cursor":                  {`pods(after: "nonsense") { totalCount }`, "(?i)cursor"},
		"cursor of another order": {`namespaces(order: {by: CREATED_AT}, after: ` + cursor + `) { totalCount }`, "(?i)cursor.*order"},
		"negative page":           {`pods(first: -1) { totalCount }`, "first"},
		"negative last page":      {`pods(last: -1) { totalCount }`, "last"},
		"huge page":               {`pods(first: 10001) { totalCount }`, "first.*10,?000"},
		"ID":                      {`node(id: "nonsense") { id }`, `(?i)\bid\b`},
	} {
		t.Run(name, func(t *testing.T) {
			response := g.Do(t, `{ bad: `+test.field+` good: cluster(name: "bare") { name } }`, nil)
			require.EqualValues(t, 1, response.Get("errors.#").Int(), response.Raw)
			assert.Regexp(t, test.want, response.Get("errors.0.message").Str)
			code := "BAD_USER_INPUT"
			if name == "huge page" {
				code = "LIMIT_EXCEEDED"
			}
			assert.Equal(t, code, response.Get("errors.0.extensions.code").Str)
			assert.JSONEq(t, `{"bad": null, "good": {"name": "bare"}}`, response.Get("data").Raw)
		})
	}
	t.Run("selector of a subscription", func(t *testing.T) {
		message, err := fixture.Subscribe(t, g, "pods", h.Vars{"labelSelector": "app in (a"}, "name").Read()
		require.NoError(t, err)
		assert.Contains(t, message.Raw, "label selector")
		assert.Contains(t, message.Raw, "BAD_USER_INPUT")
	})
}

func TestUnknownClusterIsAGap(t *testing.T) {
	t.Parallel()
	data := h.Serve(t, fixture.Bare(t)).Query(t, `{ cluster(name: "typo") { name }
		namespaces(filter: {clusters: ["bare", "typo"], names: ["default"]}) { totalCount coverage { complete gaps { cluster reason } } } }`, nil)
	assert.JSONEq(t, fixture.AsJSON(t, `{cluster: null, namespaces: {totalCount: 1, coverage: {complete: false, gaps: [{cluster: typo, reason: UNKNOWN_CLUSTER}]}}}`), data.Raw)
}
