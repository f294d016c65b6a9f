package rbac_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestHiddenBudgetsAreUnknownAndNotAbsent(t *testing.T) {
	t.Parallel()
	c := home(t)
	open, closed := h.Namespace(t, c), h.Namespace(t, c)
	caller := newAccount(t, c, open)
	for label, ns := range map[string]string{"open": open, "closed": closed} {
		for _, name := range []string{label + "-covered", label + "-bare"} {
			h.Create(t, c, "/apis/apps/v1/namespaces/"+ns+"/deployments", fmt.Sprintf(`{metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[1]s}},
    template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: app}]}}}}`, name))
		}
		h.Create(t, c, "/apis/policy/v1/namespaces/"+ns+"/poddisruptionbudgets",
			`{metadata: {name: budget}, spec: {minAvailable: 1, selector: {matchLabels: {app: `+label+`-covered}}}}`)
		allow(t, c, subjectOf(caller), ns, rule(read, "deployments"))
	}
	allow(t, c, subjectOf(caller), open, rule(read, "poddisruptionbudgets"))
	admin := serve(t, c, nil)

	query := fmt.Sprintf(`query($none: Filter! = {where: [{path: "podDisruptionBudgets.totalCount", eq: 0}]}) {
		without: deployments(filter: {%s, and: [$none]}, order: {by: NAME}) { ...Names }
		with: deployments(filter: {%[1]s, not: $none}, order: {by: NAME}) { ...Names }
		either: deployments(filter: {%[1]s, or: [$none, {search: "closed"}]}, order: {by: NAME}) { ...Names }
		sorted: deployments(filter: {%[1]s}, order: {by: PATH, path: "podDisruptionBudgets.totalCount", descending: true}) { ...Names }
		counted: deployments(filter: {%[1]s}) { stats(path: "podDisruptionBudgets.totalCount") { count sum } coverage { gaps { reason } } }
	} fragment Names on DeploymentConnection { items { name } coverage { gaps { reason } } }`, fmt.Sprintf("namespaces: [%q, %q]", open, closed))
	expect := func(g *h.Gateway, want map[string]string) {
		t.Helper()
		h.Eventually(t, func(t h.T) {
			data := g.Query(t, query, nil)
			for field, answer := range want {
				assert.JSONEq(t, answer, data.Get(field+".[items.#.name,stats,coverage.gaps.#.reason]").Raw, field)
			}
		})
	}
	everything := map[string]string{
		"without": `[["closed-bare", "open-bare"], []]`,
		"with":    `[["closed-covered", "open-covered"], []]`,
		"counted": `[{"count": 4, "sum": 2}, []]`,
	}
	expect(admin, everything)
	expect(as(admin, caller), map[string]string{
		"without": `[["open-bare"], ["FORBIDDEN"]]`,
		"with":    `[["open-covered"], ["FORBIDDEN"]]`,
		"either":  `[["closed-bare", "closed-covered", "open-bare"], []]`,
		"sorted":  `[["open-covered", "open-bare", "closed-bare", "closed-covered"], ["FORBIDDEN"]]`,
		"counted": `[{"count": 2, "sum": 1}, ["FORBIDDEN"]]`,
	})

	allow(t, c, subjectOf(caller), closed, rule(read, "poddisruptionbudgets"))
	expect(as(admin, caller), everything)
}
