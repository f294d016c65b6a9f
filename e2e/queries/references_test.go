package queries_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

func applyReferences(t *testing.T, c *lab.Cluster) (namespace string) {
	namespace = h.Namespace(t, c)
	manifests, err := os.ReadFile("testdata/references.yaml")
	require.NoError(t, err)
	require.NoError(t, c.Apply(t.Context(), strings.ReplaceAll(string(manifests), "NS", namespace)))
	return namespace
}

// edgeEnds reads an edge of every object in a list, as "FROM TO". A name that ends in ! is of an edge to one object.
func edgeEnds(t h.T, g *h.Gateway, ns, list, edge string) (ends []string) {
	field, single := strings.CutSuffix(edge, "!")
	selection, path, filter := "{ items { name } }", "to.items.#.name", "namespaces"
	if single {
		selection, path = "{ name }", "to.name"
	}
	if list == "persistentVolumes" || list == "storageClasses" {
		filter = "names"
	}
	query := fmt.Sprintf(`{ list: %s(filter: {%s: [%q]}) { items { name to: %s %s } } }`, list, filter, ns, field, selection)
	for _, item := range g.Query(t, query, nil).Get("list.items").Array() {
		for _, to := range item.Get(path).Array() {
			ends = append(ends, strings.ReplaceAll(item.Get("name").Str+" "+to.Str, ns, "NS"))
		}
	}
	return ends
}

func TestReferencesBothWays(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := applyReferences(t, c)
	g := h.Start(t, nil, "--kubeconfig", h.Kubeconfig(t, c), "--watch-secrets").Ready(t)
	for _, edge := range []struct{ from, forward, to, back, want string }{
		{"pods", "configMaps", "configMaps", "pods", "web init-only"},
		{"pods", "secrets", "secrets", "pods", "web projected"},
		{"pods", "persistentVolumeClaims", "persistentVolumeClaims", "pods", "web data"},
		{"pods", "serviceAccount!", "serviceAccounts", "pods", "web robot"},
		{"pods", "services", "services", "pods", "web web"},
		{"pods", "endpointSlices", "endpointSlices", "pods", "other manual-1"},
		{"pods", "podDisruptionBudgets", "podDisruptionBudgets", "pods", "other all,web all"},
		{"pods", "networkPolicies", "networkPolicies", "pods", "other all,web all"},
		{"workloads", "configMaps", "configMaps", "workloads", "web init-only"},
		{"workloads", "secrets", "secrets", "workloads", "web projected"},
		{"workloads", "persistentVolumeClaims", "persistentVolumeClaims", "workloads", "web data"},
		{"workloads", "serviceAccount!", "serviceAccounts", "workloads", "web robot"},
		{"workloads", "services", "services", "workloads", "web web"},
		{"workloads", "podDisruptionBudgets", "podDisruptionBudgets", "workloads", "web all"},
		{"workloads", "networkPolicies", "networkPolicies", "workloads", "web all"},
		{"workloads", "horizontalPodAutoscalers", "horizontalPodAutoscalers", "workload!", "web web"},
		{"services", "endpointSlices", "endpointSlices", "service!", "manual manual-1"},
		{"ingresses", "services", "services", "ingresses", "default web"},
		{"ingresses", "secrets", "secrets", "ingresses", "host-only projected"},
		{"serviceAccounts", "secrets", "secrets", "serviceAccounts", "robot projected"},
		{"persistentVolumeClaims", "persistentVolume!", "persistentVolumes", "persistentVolumeClaim!", "data NS"},
		{"persistentVolumeClaims", "storageClass!", "storageClasses", "persistentVolumeClaims", "data NS"},
		{"persistentVolumes", "storageClass!", "storageClasses", "persistentVolumes", "NS NS"},
	} {
		t.Run(edge.from+" to "+edge.to, func(t *testing.T) {
			want := strings.Split(edge.want, ",")
			var reversed []string
			for _, ends := range want {
				from, to, _ := strings.Cut(ends, " ")
				reversed = append(reversed, to+" "+from)
			}
			h.Eventually(t, func(t h.T) {
				assert.ElementsMatch(t, want, edgeEnds(t, g, ns, edge.from, edge.forward), "forward")
				assert.ElementsMatch(t, reversed, edgeEnds(t, g, ns, edge.to, edge.back), "back")
			})
		})
	}
}

// fieldLines joins some fields of each element of a list with spaces.
func fieldLines(list gjson.Result, paths ...string) []string {
	lines := []string{}
	for _, element := range list.Array() {
		var words []string
		for _, path := range paths {
			words = append(words, strings.Trim(element.Get(path).Raw, `"`))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func TestMissingReferencesShow(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := applyReferences(t, c)
	g := h.Serve(t, c)
	expect := func(absent string) {
		h.Eventually(t, func(t h.T) {
			references := fixture.One(t, g, "pods", ns, "web", "references { kind name optional missing }").Get("references")
			assert.ElementsMatch(t, []string{
				"ConfigMap absent true " + absent, "ConfigMap init-only false false", "PersistentVolumeClaim data false false",
				"ServiceAccount robot false false", "Secret projected false null", // Secrets are not watched.
			}, fieldLines(references, "kind", "name", "optional", "missing"))
		})
	}
	expect("true")
	h.Create(t, c, "/api/v1/namespaces/"+ns+"/configmaps", `{metadata: {name: absent}}`)
	expect("false")

	h.Eventually(t, func(t h.T) {
		walk := fixture.One(t, g, "ingresses", ns, "default", `related(depth: 2) { edges { from { kind } relation kind name } objects { kind } }`).Get("related")
		assert.Equal(t, []string{"Ingress", "Service", "Pod"}, h.Strings(walk.Get("objects.#.kind")))
		assert.ElementsMatch(t, []string{"Ingress ROUTES_TO Service web", "Service SELECTS Pod web"}, fieldLines(walk.Get("edges"), "from.kind", "relation", "kind", "name"))
	})
}

func TestOwnersThatLoopAndBranch(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	path := "/api/v1/namespaces/" + ns + "/configmaps"
	ownedBy := func(owner gjson.Result) string {
		return strings.Replace(controlledBy(owner), "controller: true", "controller: false", 1)
	}
	a := h.Create(t, c, path, `{metadata: {name: a}}`)
	b := h.Create(t, c, path, `{metadata: {name: b, ownerReferences: [`+ownedBy(a)+`]}}`)
	h.Patch(t, c, path+"/a", `{metadata: {ownerReferences: [`+ownedBy(b)+`]}}`)
	class := h.Create(t, c, "/apis/storage.k8s.io/v1/storageclasses", `{metadata: {name: `+ns+`}, provisioner: d.example}`)
	h.Create(t, c, path, fmt.Sprintf(`{metadata: {name: c, ownerReferences: [%s, %s, {apiVersion: v1, kind: ConfigMap, name: gone, uid: gone}]}}`, ownedBy(a), ownedBy(class)))
	g := h.Serve(t, c)
	h.Eventually(t, func(t h.T) {
		got := fixture.One(t, g, "configMaps", ns, "b", `related(depth: 10) { truncated objects { name } edges { from { name } relation name missing } }`).Get("related")
		assert.Equal(t, []string{"b", "a", "c", ns}, h.Strings(got.Get("objects.#.name")))
		assert.ElementsMatch(t, []string{"a OWNED_BY b false", "b OWNED_BY a false", "c OWNED_BY a false", "c OWNED_BY " + ns + " false", "c OWNED_BY gone true"},
			fieldLines(got.Get("edges"), "from.name", "relation", "name", "missing"))
		assert.JSONEq(t, `["b", "c"]`, fixture.One(t, g, "configMaps", ns, "a", "children { items { name } }").Get("children.items.#.name").Raw)
		assert.JSONEq(t, `["c"]`, fixture.One(t, g, "storageClasses", "", ns, "children { items { name } }").Get("children.items.#.name").Raw)
		assert.JSONEq(t, `[{"name": "a"}, {"name": "`+ns+`"}, null]`, fixture.One(t, g, "configMaps", ns, "c", "owners { object { name } }").Get("owners.#.object").Raw)
	})
}

func TestAppliedSecretValueIsNowhere(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	const value = "correct-horse-battery"
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	h.Kubectl(t, c, "apply", "-n", ns, "-f", h.File(t, "secret.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: applied}, stringData: {password: `+value+`}}`))
	stored := h.Get(t, c, "/api/v1/namespaces/"+ns+"/secrets/applied").Raw
	require.Contains(t, stored, value, "kubectl copies it to an annotation")
	require.Contains(t, stored, encoded)

	const everything = `name annotations json yaml copy: field(path: "metadata.annotations.*") value: field(path: "..password")`
	query := fmt.Sprintf(`query($f: Filter) {
		secrets(filter: $f) { coverage { gaps { reason message } } items { keys { name size } %s } }
		resources(group: "", kind: "Secret", filter: $f) { items { %[1]s } }
		search(text: "applied", filter: $f) { items { %[1]s } }
		plain: secrets(filter: {cel: "object.metadata.annotations.exists(k, object.metadata.annotations[k].contains('horse'))"}) { totalCount }
		data: secrets(filter: {cel: "object.data.password.startsWith('%s')"}) { totalCount } }`, everything, encoded[:8])
	for _, watched := range []bool{false, true} {
		g := h.Start(t, nil, "--kubeconfig", h.Kubeconfig(t, c), "--log-level=debug", fmt.Sprint("--watch-secrets=", watched)).Ready(t)
		var answer gjson.Result
		h.Eventually(t, func(t h.T) {
			answer = g.Query(t, query, h.Vars{"f": h.Vars{"namespaces": []string{ns}}})
			if !watched {
				assert.Equal(t, "FORBIDDEN", answer.Get("secrets.coverage.gaps.0.reason").Str)
				assert.Contains(t, answer.Get("secrets.coverage.gaps.0.message").Str, "--watch-secrets")
				return
			}
			assert.Equal(t, []string{"password 21"}, fieldLines(answer.Get("secrets.items.0.keys"), "name", "size"))
			assert.JSONEq(t, `["applied", "applied"]`, answer.Get("[resources.items.0.name,search.items.0.name]").Raw)
		})
		assert.JSONEq(t, `[0, 0]`, answer.Get("[plain.totalCount,data.totalCount]").Raw, "a filter must not reveal it either")
		for _, text := range []string{answer.Raw, g.Log()} {
			assert.NotContains(t, text, value)
			assert.NotContains(t, text, encoded)
		}
	}
}

func TestGatewayConfinedToOneNamespace(t *testing.T) {
	t.Parallel()
	c := fixture.Extended(t)
	ns, user := applyReferences(t, c), c.Users[0]
	h.Kubectl(t, c, "create", "role", "read", "-n", ns, "--verb=get,list,watch", "--resource=*.*")
	h.Kubectl(t, c, "create", "rolebinding", "read", "-n", ns, "--role=read", "--user="+user.Name)
	g := h.Serve(t, lab.Context{Name: "confined", Config: c.ConfigFor(user), Namespace: ns})
	const answer = `{ totalCount coverage { gaps { reason } } }`
	g.Await(t, fmt.Sprintf(`{ own: pods(filter: {namespaces: [%q]}) %s all: pods %[2]s other: configMaps(filter: {namespaces: ["default"]}) %[2]s clusterNodes %[2]s
		pod(cluster: "confined", namespace: %[1]q, name: "web") { configMaps %[2]s services %[2]s events %[2]s } }`, ns, answer),
		fixture.AsJSON(t, `{own: {totalCount: 2, coverage: &whole {gaps: []}}, all: {totalCount: 2, coverage: &part {gaps: [{reason: FORBIDDEN}]}},
    other: {totalCount: 0, coverage: *part}, clusterNodes: {totalCount: 0, coverage: *part},
    pod: {configMaps: {totalCount: 1, coverage: *whole}, services: {totalCount: 1, coverage: *whole}, events: {totalCount: 0, coverage: *whole}}}`))
}
