package writes_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// writeTarget is a Deployment of three replicas in a namespace of its own.
type writeTarget struct {
	cluster             *lab.Cluster
	namespace, id, path string
}

func newWriteTarget(t *testing.T) writeTarget {
	t.Helper()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	h.Kubectl(t, c, "create", "deployment", "web", "--namespace", ns, "--image=app", "--replicas=3")
	return writeTarget{c, ns, fixture.WriteGateway{Cluster: c}.ID("apps", "Deployment", ns, "web"), fixture.AppsPath(ns, "deployments") + "/web"}
}

func (w writeTarget) replicas(t *testing.T) int64 {
	return h.Get(t, w.cluster, w.path).Get("spec.replicas").Int()
}

func marshal(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func bodyOf(t *testing.T, method, address, body string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(text)
}

// firstMessage returns a stream's first response, or else how it ended.
func firstMessage(stream h.Stream) string {
	defer stream.Drop()
	response, err := stream.Read()
	if err != nil {
		return err.Error()
	}
	return response.Raw
}

func TestBadVariablesWriteNothingOnAnyTransport(t *testing.T) {
	t.Parallel()
	w := newWriteTarget(t)
	scale := `mutation($n: Int = 1) { workloadScale(id: "` + w.id + `", replicas: $n) { id } }`
	cases := []struct {
		document, name string
		value          any
	}{
		{scale, "n", nil},
		{scale, "n", "5"},
		{scale, "n", 1 << 32},
		{`mutation($dry: Boolean = true) { resourceDelete(id: "` + w.id + `", dryRun: $dry) { id } }`, "dry", nil},
		{`mutation($dry: Boolean) { workloadPause(id: "` + w.id + `") { id } resourceDelete(id: "` + w.id + `", dryRun: $dry) { id } }`, "dry", nil},
		{`mutation($p: Propagation = ORPHAN) { resourceDelete(id: "` + w.id + `", propagation: $p) { id } }`, "p", nil},
		{`mutation($x: Boolean = true) { resourceDelete(id: "` + w.id + `") @skip(if: $x) { id } }`, "x", nil},
		{`mutation($r: Long) { workloadUndo(id: "` + w.id + `", toRevision: $r) { id } }`, "r", "1"},
		{`mutation($l: StringMap) { namespaceCreate(cluster: "bare", name: "` + w.namespace + `-not", labels: $l) { errors { code } } }`, "l", h.Vars{"a": nil}},
		{`query($x: Boolean = true) { clusters @include(if: $x) { totalCount } }`, "x", nil},
		{`query($n: Int) { pods(first: $n) { totalCount } }`, "n", "5"},
	}
	allowList := t.TempDir()
	for i, test := range cases {
		fixture.WriteInto(t, allowList, fmt.Sprint(i, ".graphql"), test.document)
	}
	flags := []string{"--kubeconfig", h.Kubeconfig(t, w.cluster), "--enable-writes"}
	g, strict := h.Start(t, nil, flags...).Ready(t), h.Start(t, nil, append(flags, "--allow-list", allowList)...).Ready(t)
	before := h.Get(t, w.cluster, w.path).Raw

	for _, test := range cases {
		vars := h.Vars{test.name: test.value}
		hash := h.Vars{"persistedQuery": h.Vars{"version": 1, "sha256Hash": fmt.Sprintf("%x", sha256.Sum256([]byte(test.document)))}}
		byHash := marshal(t, h.Vars{"variables": vars, "extensions": hash})
		answers := map[string]string{"POST": g.Do(t, test.document, vars).Raw}
		answers["registering"] = bodyOf(t, http.MethodPost, g.URL+"/graphql", marshal(t, h.Vars{"query": test.document, "variables": vars, "extensions": hash}))
		if strings.HasPrefix(test.document, "query") { // Mutations are not kept.
			answers["persisted"] = bodyOf(t, http.MethodPost, g.URL+"/graphql", byHash)
		}
		answers["allow-listed"] = bodyOf(t, http.MethodPost, strict.URL+"/graphql", byHash)
		answers["GET"] = bodyOf(t, http.MethodGet, g.URL+"/graphql?"+url.Values{"query": {test.document}, "variables": {marshal(t, vars)}}.Encode(), "")
		answers["command"] = marshal(t, h.Run(t, "query", "--url", g.URL, test.document, "--variables", marshal(t, vars)).JSON(t, 2).Value())
		for _, transport := range []h.Transport{h.Socket, h.OlderSocket, h.SSE} {
			answers[string(transport)] = firstMessage(g.Stream(t, transport, test.document, vars))
		}
		for transport, answer := range answers {
			assert.Contains(t, answer, `"code":"BAD_USER_INPUT"`, "%s: %s", transport, test.document)
			assert.NotContains(t, answer, `"data":{`, "%s: %s", transport, test.document)
		}
	}
	for _, assignment := range []string{`n=null`, `n="5"`} {
		assert.Contains(t, h.Run(t, append([]string{"query", scale, "--var", assignment}, flags...)...).JSON(t, 2).Raw, "BAD_USER_INPUT")
	}
	for document, vars := range map[string]h.Vars{
		`subscription($x: Boolean!) { pods @skip(if: $x) { synced } }`:       {"x": true},
		`subscription { pods @include(if: false) { synced } }`:               nil,
		`subscription($x: Boolean = true) { pods @skip(if: $x) { synced } }`: {"x": nil},
		`query($p: Boolean) @live(patch: $p) { __typename }`:                 {"p": nil},
	} {
		for _, transport := range []h.Transport{h.Socket, h.SSE} {
			assert.Contains(t, firstMessage(g.Stream(t, transport, document, vars)), `"code":"BAD_USER_INPUT"`, document)
		}
	}
	assert.JSONEq(t, before, h.Get(t, w.cluster, w.path).Raw)

	g.Query(t, scale, nil)
	assert.EqualValues(t, 1, w.replicas(t), "a variable that is left out takes its default")
}

func TestNullInAnOptionalArgumentIsItsAbsence(t *testing.T) {
	t.Parallel()
	w := newWriteTarget(t)
	g := h.Start(t, nil, "--kubeconfig", h.Kubeconfig(t, w.cluster), "--enable-writes").Ready(t)

	// A grace period of zero would remove the pod at once.
	h.Create(t, w.cluster, fixture.PodsPath(w.namespace), `{metadata: {name: p}, spec: {nodeName: nowhere, terminationGracePeriodSeconds: 77, containers: [{name: app, image: app}]}}`)
	g.Query(t, `mutation($id: ID!, $grace: Int = 0, $uid: String) { resourceDelete(id: $id, gracePeriodSeconds: $grace, uid: $uid) { id } }`,
		h.Vars{"id": fixture.WriteGateway{Cluster: w.cluster}.ID("", "Pod", w.namespace, "p"), "grace": nil, "uid": nil})
	assert.EqualValues(t, 77, h.Get(t, w.cluster, fixture.PodsPath(w.namespace)+"/p").Get("metadata.deletionGracePeriodSeconds").Int())

	// Neither no choice of clusters nor an empty one stands for all of them.
	for _, where := range []string{`clusters: null, clusterSelector: null, resourceGroup: null`, `clusters: []`, `clusters: [], clusterSelector: "!unset"`, `resourceGroup: ""`} {
		answer := g.Do(t, `mutation($ns: String!) { it: resourcesApply(manifest: "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}", defaultNamespace: $ns, `+
			where+`) { errors { code } } }`, h.Vars{"ns": w.namespace})
		assert.Len(t, answer.Get("data.it.errors").Array(), 1, "%s: %s", where, answer.Raw)
	}
	assert.Empty(t, h.Get(t, w.cluster, "/api/v1/namespaces/"+w.namespace+"/configmaps?fieldSelector=metadata.name=c").Get("items").Array())
}

func TestInputIsAcceptedExactlyWhereGraphQLJSAcceptsIt(t *testing.T) {
	t.Parallel()
	g := h.Serve(t, fixture.Bare(t))
	type request struct {
		Query     string         `json:"query"`
		Variables map[string]any `json:"variables"`
	}
	// Each value is written as JSON and as a literal.
	values := [][2]string{
		{`null`, `null`}, {`true`, `true`}, {`0`, `0`}, {`5.0`, `5.0`}, {`1.5`, `1.5`}, {`2147483648`, `2147483648`}, {`"5"`, `"5"`}, {`"true"`, `"true"`},
		{`"NAME"`, `NAME`}, {`"name"`, `name`}, {`"HEALTHY"`, `"HEALTHY"`}, {`[]`, `[]`}, {`["a"]`, `["a"]`}, {`[null]`, `[null]`}, {`[["a"]]`, `[["a"]]`}, {`[1]`, `[1]`},
		{`{}`, `{}`}, {`{"by":"NAME"}`, `{by: NAME}`}, {`{"by":"NAME","descending":null}`, `{by: NAME, descending: null}`}, {`{"names":"a"}`, `{names: "a"}`},
		{`{"names":[7]}`, `{names: [7]}`}, {`{"search":null}`, `{search: null}`}, {`{"__typename":"Filter"}`, `{__typename: "Filter"}`},
	}
	var requests []request
	for _, place := range []struct{ field, variableType, usual string }{
		{`pods(first: %s) { totalCount }`, "Int", "1"},
		{`cluster(name: %s) { name }`, "String", `"bare"`},
		{`node(id: %s) { id }`, "ID", `"x"`},
		{`pods(filter: %s) { totalCount }`, "Filter", "{}"},
		{`pods(filter: {names: %s}) { totalCount }`, "[String!]", "[]"},
		{`pods(filter: {names: [%s]}) { totalCount }`, "String", `"a"`},
		{`pods(filter: {health: %s}) { totalCount }`, "[Health!]", "HEALTHY"},
		{`pods(order: %s) { totalCount }`, "Order", "{by: NAME}"},
		{`pods(order: {by: %s}) { totalCount }`, "OrderField", "NAME"},
		{`pods(order: {by: NAME, descending: %s}) { totalCount }`, "Boolean", "true"},
		{`pods @skip(if: %s) { totalCount }`, "Boolean", "false"},
	} {
		byVariable := fmt.Sprintf(place.field, "$v")
		for _, declared := range []string{place.variableType, place.variableType + "!", place.variableType + " = " + place.usual} {
			query := fmt.Sprintf(`query($v: %s) { %s }`, declared, byVariable)
			requests = append(requests, request{query, h.Vars{}})
			for _, value := range values {
				requests = append(requests, request{query, h.Vars{"v": json.RawMessage(value[0])}})
			}
		}
		for _, value := range values {
			requests = append(requests, request{"{" + fmt.Sprintf(place.field, value[1]) + "}", h.Vars{}},
				request{fmt.Sprintf(`query($v: %s = %s) { %s }`, place.variableType, value[1], byVariable), h.Vars{}})
		}
	}

	oracle := fixture.NodeCommand(t, "../clients/coerce.js", h.File(t, "schema.graphql", h.Run(t, "schema").Stdout), h.File(t, "requests.json", marshal(t, requests)))
	oracle.Stderr = t.Output()
	out, err := oracle.Output()
	require.NoError(t, err)
	verdicts := gjson.ParseBytes(out).Array()
	require.Len(t, verdicts, len(requests))
	for i, r := range requests {
		answer := g.Do(t, r.Query, r.Variables)
		// The resolver of `node` refuses every one of these IDs, after they have been coerced.
		failure := answer.Get("errors.0")
		resolved := failure.Get("path.0").Str == "node" && !strings.HasPrefix(failure.Get("message").Str, "argument ")
		assert.Equal(t, verdicts[i].Bool(), !failure.Exists() || resolved, "%s with %s: %s", r.Query, marshal(t, r.Variables), answer.Raw)
		assert.NotContains(t, answer.Raw, "INTERNAL")
	}
}
