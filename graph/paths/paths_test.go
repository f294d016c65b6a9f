package paths_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/code"
)

func where(list, predicates string) string {
	return fmt.Sprintf("%s(filter: {where: [%s]})", list, predicates)
}

func TestPredicates(t *testing.T) {
	f := newFleet(t)
	for _, c := range []struct{ list, predicate, want string }{
		{"pods", `{path: "restarts", gt: 0, lte: 1}`, "web-1"},
		{"pods", `{path: "podIP", eq: "10.0.0.1"}`, "web-0"},
		{"pods", `{path: "podIP", ne: "10.0.0.1"}`, "lone web-1"},
		{"pods", `{path: "podIP", exists: false}`, "lone"},
		{"pods", `{path: "podIP", lt: "z"}`, "web-0 web-1"},
		{"pods", `{path: "name", in: []}`, ""},
		{"pods", `{path: "name", in: ["a", "b", "c", "d", "lone"]}`, "lone"},
		{"pods", `{path: "name", contains: "B-1"}`, "web-1"},
		{"pods", `{path: "name", matches: "^(web)+-[^1]$"}`, "web-0"},
		{"pods", `{path: "name", matches: "(?i)LONE|x"}`, "lone"},
		{"pods", `{path: "health", eq: HEALTHY}`, "web-0 web-1"},
		{"pods", `{path: "health", gt: "HEALTHY"}`, "lone"},
		{"pods", `{path: "labels.app", eq: "web"}`, "web-0 web-1"},
		{"pods", `{path: "labels['app']", ne: "web"}`, "lone"},
		{"pods", `{path: "labels.size", gt: "600Mi"}`, "web-0"},
		{"pods", `{path: "nodeName", in: ["n2", ""]}`, "web-1"},
		{"pods", `{path: "namespaceName", in: ["lab", ""]}`, "lone"},
		{"pods", `{path: "cluster.name", ne: "east"}`, ""},
		{"pods", `{path: "createdAt", gt: "-1d12h"}`, "web-1"},
		{"pods", `{path: "createdAt", eq: "2020-01-01T01:00:00+01:00"}`, "web-0"},
		{"pods", `{path: "annotations.restarted", lt: "-5m"}`, "web-0"},
		{"pods", `{path: "node.labels['example.com/zone']", eq: "b"}`, "web-1"},
		{"pods", `{path: "namespace.labels.team", exists: true}`, "web-0 web-1"},
		{"pods", `{path: "workload.name", exists: false}`, "lone"},
		{"pods", `{path: "services.totalCount", eq: 0}`, "lone"},
		{"pods", `{path: "containers[1].image", eq: "envoy"}`, "web-0"},
		{"pods", `{path: "containers[0].resources.limits.memory", eq: "1024Mi"}`, "web-0"},
		{"pods", `{path: "usage.memory.percent(of: LIMITS)", gte: 75}`, "web-1"},
		{"pods", `{path: "containers", some: [{path: "name", eq: "app"}, {path: "image", eq: "envoy"}]}`, ""},
		{"pods", `{path: "containers", every: [{path: "image", eq: "nginx"}]}`, "web-1"},
		{"pods", `{path: "containers", some: [{path: "args", some: [{contains: "verbose"}]}]}`, "web-0"},
		{"pods", `{path: "containers", some: [{path: "status.restartCount", gt: 5}]}`, "web-0"},
		{"pods", `{path: "initContainers", every: [{path: "name", eq: "x"}]}`, "lone web-0 web-1"},
		{"pods", `{path: "services", some: []}`, "web-0 web-1"},
		{"pods", `{path: "references", some: [{path: "missing", eq: true}, {path: "kind", eq: "Secret"}]}`, "lone"},
		{"pods", `{path: "json.spec.hostPID", eq: false}`, "lone web-0"},
		{"pods", `{path: "json.spec.hostPID", exists: true}`, "web-1"},
		{"pods", `{path: "json.spec.containers", some: [{path: "resources.limits.memory", lt: "1Gi"}]}`, "web-1"},
		{"pods", `{path: "json.spec.containers", every: [{path: "securityContext.allowPrivilegeEscalation", eq: true}]}`, "lone web-1"},
		{"pods", `{path: "field(path: '.status.podIP')", eq: "10.0.0.2"}`, "web-1"},
		{"clusterNodes", `{path: "usage.cpu.percent(value: REQUESTS)", gte: 50}`, "n1"},
		{"clusterNodes", `{path: "pods.stats(path: 'restarts').max", eq: 7}`, "n1"},
		{"clusterNodes", `{path: "pods.items", some: [{path: "workload.pods", every: [{path: "restarts", gt: 0}]}]}`, "n1 n2"},
		{"workloads", `{path: "podDisruptionBudgets.totalCount", eq: 0}`, "idle"},
		{"workloads", `{path: "paused", exists: false}`, "web"},
		{"workloads", `{path: "strategy.maxSurge", eq: "25%"}, {path: "strategy.maxUnavailable", eq: 1}`, "idle"},
		{"secrets", `{path: "yaml", contains: "aHVudGVyMg"}`, ""},
		{"secrets", `{path: "json.data.password", eq: "aHVudGVyMg=="}`, ""},
		{"clusters", `{path: "pods.totalCount", eq: 3}, {path: "name", eq: "east"}`, "east"},
	} {
		assert.Equal(t, c.want, f.names(t, where(c.list, c.predicate)), c.predicate)
	}
}

func TestOrdersGroupsAndStatistics(t *testing.T) {
	f := newFleet(t)
	assert.Equal(t, "web-1 web-0 lone", f.names(t, `pods(order: {by: PATH, path: "labels.size"})`))
	assert.Equal(t, "web-1 web-0 lone", f.names(t, `pods(order: {by: PATH, path: "health", then: {by: PATH, path: "node.name", descending: true}})`))
	for path, want := range map[string]string{
		"workload.name":                    `[{"value":"web","totalCount":2},{"value":null,"totalCount":1}]`,
		"services.name":                    `[{"value":"web","totalCount":2},{"value":null,"totalCount":1}]`,
		"health":                           `[{"value":"HEALTHY","totalCount":2},{"value":"PROGRESSING","totalCount":1}]`,
		"containers.args":                  `[{"value":null,"totalCount":2},{"value":"--verbose","totalCount":1}]`,
		"json.spec.containers.name":        `[{"value":"app","totalCount":2},{"value":"proxy","totalCount":1},{"value":"shell","totalCount":1}]`,
		"node.pods.containers.status.name": `[{"value":"app","totalCount":2},{"value":"proxy","totalCount":1},{"value":null,"totalCount":1}]`,
	} {
		var got struct{ Pods struct{ GroupBy []any } }
		var wanted []any
		require.NoError(t, json.Unmarshal([]byte(f.data(t, fmt.Sprintf(`{ pods { groupBy(by: PATH, key: %q) { value totalCount } } }`, path))), &got))
		require.NoError(t, json.Unmarshal([]byte(want), &wanted))
		assert.ElementsMatch(t, wanted, got.Pods.GroupBy, path)
	}
	assert.JSONEq(t, `{"pods": {"stats": {"count": 3, "sum": 8, "percentile": 1}, "groupBy": [{"stats": {"max": 1073741824}}, {"stats": {"max": null}}]}}`,
		f.data(t, `{ pods { stats(path: "restarts") { count sum percentile(p: 50) } groupBy(by: NAMESPACE) { stats(path: "labels.size") { max } } } }`))
}

func TestUnknownIsNotAbsent(t *testing.T) {
	f := newFleet(t)
	for _, c := range []struct{ hidden, list, predicate, want, wantNot string }{
		{"poddisruptionbudgets.policy", "workloads", `{path: "podDisruptionBudgets.totalCount", eq: 0}`, "FORBIDDEN", "FORBIDDEN"},
		{"poddisruptionbudgets.policy", "workloads", `{path: "podDisruptionBudgets", every: []}`, "FORBIDDEN", "FORBIDDEN"},
		{"nodes", "pods", `{path: "node", exists: false}`, "lone FORBIDDEN", "FORBIDDEN"},
		{"nodes", "pods", `{path: "node.name", ne: "n1"}, {path: "restarts", lt: 5}`, "lone FORBIDDEN", "web-0 FORBIDDEN"},
		{"pods", "clusterNodes", `{path: "usage.cpu.requests", exists: false}`, "FORBIDDEN", "FORBIDDEN"},
		{"pods.metrics.k8s.io", "pods", `{path: "usage.cpu.used", exists: false}`, "FORBIDDEN", "FORBIDDEN"},
		{"secrets", "pods", `{path: "references(kind: 'Secret')", some: [{path: "missing", eq: true}]}`, "FORBIDDEN", "web-0 web-1 FORBIDDEN"},
	} {
		f.opts.Rights = without{access.Everything, c.hidden}
		assert.Equal(t, c.want, f.names(t, where(c.list, c.predicate)), c.predicate)
		assert.Equal(t, c.wantNot, f.names(t, fmt.Sprintf("%s(filter: {not: {where: [%s]}})", c.list, c.predicate)), "not %s", c.predicate)
	}
}

func TestLiveAnswerEndsWhenATimeIsPassed(t *testing.T) {
	f := newFleet(t)
	f.opts.Live = true
	assert.Equal(t, "web-1", f.names(t, where("pods", `{path: "createdAt", gt: "-1h"}`)))
	assert.Contains(t, f.last.Topics(), cache.ClockTopic(time.Date(2100, 1, 1, 1, 0, 1, 0, time.UTC)))
}

func TestBadInput(t *testing.T) {
	f := newFleet(t)
	for list, cause := range map[string]string{
		where("pods", `{path: "restart", eq: 1}`):                              `did you mean "restarts"?`,
		where("pods", `{path: "json.spec.hostPid", eq: true}`):                 `did you mean "hostPID"?`,
		where("pods", `{path: "health", eq: "HELTHY"}`):                        `did you mean "HEALTHY"?`,
		where("pods", `{path: "usage.cpu.percent(of: LIMIT)", gt: 1}`):         `did you mean "LIMITS"?`,
		where("pods", `{path: "usage.cpu.percent(off: LIMITS)", gt: 1}`):       `did you mean "of"?`,
		where("pods", `{path: "containers.image", eq: "x"}`):                   "some or every",
		where("pods", `{path: "services.name", eq: "x"}`):                      "some or every",
		where("pods", `{path: "finalizers", eq: "x"}`):                         "some or every",
		where("pods", `{path: "tolerations", exists: false}`):                  "use some: []",
		where("pods", `{path: "services[0].name", eq: "x"}`):                   "no positions",
		where("pods", `{path: "services(first: 1).totalCount", eq: 1}`):        "takes no first",
		where("pods", `{path: "name", some: []}`):                              "not to a list",
		where("pods", `{path: "name", gt: 5}`):                                 "cannot be compared with 5",
		where("pods", `{path: "restarts", gt: "many"}`):                        `cannot be compared with "many"`,
		where("pods", `{path: "restarts", contains: "1"}`):                     "not to a string",
		where("pods", `{path: "hostNetwork", gt: false}`):                      "has an order",
		where("pods", `{path: "createdAt", gt: "yesterday"}`):                  "RFC 3339",
		where("pods", `{path: "createdAt", eq: "-1h"}`):                        "needs gt",
		where("pods", `{path: "name", eq: ["a"]}`):                             "use in",
		where("pods", `{path: "podIP", eq: null}`):                             "use exists: false",
		where("pods", `{path: "name", matches: "("}`):                          "missing closing )",
		where("pods", `{path: "logs.text", contains: "x"}`):                    "would call a cluster",
		where("pods", `{path: "can(verb: 'get')", eq: true}`):                  "would call a cluster",
		where("pods", `{path: "node.pods.stats(path: 'restart').max", eq: 1}`): `did you mean "restarts"?`,
		where("pods", `{path: "field(path: '{.a[')", eq: 1}`):                  "bad path",
		where("pods", `{path: "usage.resource(name: 'a b').requests", gt: 0}`): "bad path",
		where("pods", `{path: "field", eq: 1}`):                                "needs the argument path",
		where("pods", `{path: "labels.example.com/a", eq: "x"}`):               "['example.com/key']",
		`pods(order: {by: PATH, path: "containers"})`:                          "is a list",
		`pods(order: {by: PATH, path: "node"})`:                                "not to a scalar",
		`clusters(filter: {not: {cel: "true"}})`:                               "cel does not apply to clusters",
		`resources(group: "", kind: "Pod", order: {by: PATH, path: "paused"})`: `no field "paused" in Pod`,
	} {
		f.wantError(t, list, code.BadUserInput, cause)
	}
}

func TestLimits(t *testing.T) {
	f := newFleet(t)
	var patterns strings.Builder
	for i := range 101 {
		fmt.Fprintf(&patterns, `{path: "name", matches: "%d"}`, i)
	}
	for predicate, cause := range map[string]string{
		fmt.Sprintf(`{path: %q, eq: 1}`, strings.Repeat("a", 1001)):           "1001 bytes",
		fmt.Sprintf(`{path: "%sa", eq: 1}`, strings.Repeat("a.", 32)):         "33 steps",
		fmt.Sprintf(`{path: "name", matches: %q}`, strings.Repeat("a", 1001)): "1001 bytes",
		`{path: "name", matches: "(abc){1000}"}`:                              "instructions",
		patterns.String():                                                     "100 different regular expressions",
	} {
		f.wantError(t, where("pods", predicate), code.LimitExceeded, cause)
	}
}

func (f *fleet) wantError(t *testing.T, list, wantCode, cause string) {
	t.Helper()
	errs := f.run(t, "{ "+list+" { totalCount } }").Errors
	if assert.Len(t, errs, 1, list) {
		assert.Equal(t, wantCode, code.Of(errs[0]), list)
		assert.Contains(t, errs[0].Message, cause, list)
	}
}
