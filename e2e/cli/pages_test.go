package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestQueryCommandReportsATruncatedList(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	path := "/api/v1/namespaces/" + ns + "/configmaps"
	for i := range 139 {
		h.Create(t, c, path, fmt.Sprintf(`{metadata: {name: c%03d, labels: {hundred: "%d"}}}`, i, i/100))
	}
	total := len(h.Get(t, c, path).Get("items").Array())
	g := h.Serve(t, c)
	run := func(document string, flags ...string) h.Outcome {
		return h.Run(t, append([]string{"query", "--url", g.URL, strings.ReplaceAll(document, "HERE", `namespaces: ["`+ns+`"]`)}, flags...)...)
	}
	h.Eventually(t, func(attempt h.T) {
		require.EqualValues(attempt, total, run(`{ configMaps(filter: {HERE}) { totalCount } }`).JSON(attempt, 0).Get("data.configMaps.totalCount").Int())
	})

	out := run(`{ configMaps(filter: {HERE}) { items { name } } }`)
	assert.Len(t, out.JSON(t, 3).Get("data.configMaps.items").Array(), 100)
	assert.Contains(t, out.Stderr, "`configMaps` has more than the 100 items shown")
	assert.NotContains(t, out.Stdout, "_fleetgraph")

	for document, status := range map[string]int{
		`{ configMaps(filter: {HERE}) { edges { node { name } } } }`:                                       3,
		`query($n: Int) { configMaps(filter: {HERE}, first: $n) { items { name } } }`:                      3,
		`{ cluster(name: "bare") { configMaps(filter: {HERE}) { items { name } } } }`:                      3,
		`{ clusters(first: 1) { items { configMaps(filter: {HERE}) { items { name } } } } }`:               3,
		`{ configMaps(filter: {HERE}, first: 100) { items { name } } }`:                                    0,
		`{ configMaps(filter: {HERE}, last: 100) { items { name } } }`:                                     0,
		`{ configMaps(filter: {HERE}) { items { name } ... { pageInfo { endCursor } } } }`:                 0,
		`{ configMaps(filter: {HERE, labelSelector: "hundred=0"}) { items { name } } }`:                    0,
		`{ a: configMaps(filter: {HERE}) { totalCount } b: configMaps(filter: {HERE}) { items { uid } } }`: 3,
	} {
		out := run(document)
		assert.Equal(t, status, out.Status, document+out.Stderr)
		assert.Equal(t, status == 3, strings.Contains(out.Stderr, "items shown"), document)
	}
	assert.Contains(t, run(`{ configMaps(filter: {HERE}) { items { name } } }`, "--exact").Stderr, "may have more than")
}
