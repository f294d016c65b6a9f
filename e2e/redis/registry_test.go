package redis_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

const registryKeyInRedis = "fleetgraph:v1:{registry}:document"

func persistedAs(query string) h.Vars {
	return h.Vars{"persistedQuery": h.Vars{"version": 1, "sha256Hash": fmt.Sprintf("%x", sha256.Sum256([]byte(query)))}}
}

func TestRegistryInRedis(t *testing.T) {
	t.Parallel()
	c, redis := fixture.Bare(t), lab.NewRedis(t, lab.RedisOptions{Persistent: true})
	withFile, _ := fixture.RegistryFlags(t, c)
	flags := slices.Concat(withFile[2:], redis.Flags(), []string{"--kubeconfig", h.Kubeconfig(t, c)})
	a, b := h.Start(t, nil, flags...), h.Start(t, nil, flags...)
	fixture.RequireNoStart(t, "fleetgraph import", slices.Concat(withFile, redis.Flags())...)

	after := func(g *h.Gateway, payload gjson.Result, query string) string {
		require.NotEmpty(t, payload.Get("*.writeToken").Str, payload.Raw)
		return fixture.GetWithExtensions(t, g, query, h.Vars{"after": payload.Get("*.writeToken").Str}).Get("data").Raw
	}
	const all = `{ cluster(name: "prod") { environment } resourceGroups { name } }`
	made := a.Query(t, fixture.ClusterMutation("Register", "writeToken"), h.Vars{"name": "prod", "input": fixture.TokenInput(c, c.Config.BearerToken)})
	require.JSONEq(t, `{"cluster": {"environment": null}, "resourceGroups": []}`, after(b, made, all))
	fixture.AwaitState(t, b, "prod", "READY")
	fixture.SaveCluster(t, b, "Update", "prod", h.Vars{"environment": "live"}, "name")
	const want = `{"cluster": {"environment": "live"}, "resourceGroups": [{"name": "Shop"}]}`
	require.JSONEq(t, want, after(a, b.Query(t, `mutation { resourceGroupCreate(name: "Shop") { writeToken } }`, nil), all))
	h.Null(t, b.Query(t, `mutation { resourceGroupCreate(name: "Shop") { writeToken } }`, nil).Get("*.writeToken"))

	stored := redis.Client.HGetAll(t.Context(), registryKeyInRedis).Val()
	sealed, err := base64.StdEncoding.DecodeString(gjson.Get(stored["document"], "clusters.0.sealed").Str)
	require.NoError(t, err)
	require.NotEmpty(t, sealed)
	require.NoError(t, redis.Client.ConfigSet(t.Context(), "rdbcompression", "no").Err())
	require.NoError(t, redis.Client.Save(t.Context()).Err())
	dump, err := os.ReadFile(filepath.Join(redis.Client.ConfigGet(t.Context(), "dir").Val()["dir"], "dump.rdb"))
	require.NoError(t, err)
	require.Contains(t, string(dump), `"environment":"live"`)
	require.False(t, strings.Contains(string(dump)+string(sealed), c.Config.BearerToken), "the dump holds the token")
	fixture.RequireNoStart(t, "wrong key", append(redis.Flags(), "--state-key-file", h.File(t, "key", strings.Repeat("other", 8)))...)

	require.NoError(t, redis.Client.FlushAll(t.Context()).Err())
	h.Eventually(t, func(attempt h.T) {
		require.Equal(attempt, stored, redis.Client.HGetAll(t.Context(), registryKeyInRedis).Val())
		require.Contains(attempt, a.Log()+b.Log(), "has written them back")
	})
	require.JSONEq(t, want, b.Query(t, all, nil).Raw)

	require.JSONEq(t, want, fixture.GetWithExtensions(t, a, all, persistedAs(all)).Get("data").Raw)
	h.Eventually(t, func(t h.T) {
		require.JSONEq(t, want, fixture.GetWithExtensions(t, b, "", persistedAs(all)).Get("data").Raw)
	})

	redis.Pause()
	require.JSONEq(t, want, fixture.GetWithExtensions(t, b, "", persistedAs(all)).Get("data").Raw)
	require.Equal(t, "PERSISTED_QUERY_NOT_FOUND", fixture.GetWithExtensions(t, b, "", persistedAs("{a}")).Get("errors.0.extensions.code").Str)
	require.Equal(t, " UNAVAILABLE", fixture.RegistryError(t, a, "Update", "prod", h.Vars{"environment": "lost"}))
	late := h.Start(t, nil, flags...).Ready(t)
	const clusters = `{ clusters { items { name } coverage { complete } } }`
	require.JSONEq(t, `{"clusters": {"items": [{"name": "bare"}], "coverage": {"complete": false}}}`, late.Query(t, clusters, nil).Raw)
	fixture.AwaitState(t, late, "bare", "READY")
	for _, query := range []string{
		`{ resourceGroups { name } }`, `{ resourceGroup(name: "Shop") { name } }`, `{ cluster(name: "prod") { name } }`,
		`{ pods(filter: {resourceGroups: ["Shop"]}) { totalCount } }`,
	} {
		require.Equal(t, "UNAVAILABLE", late.Do(t, query, nil).Get("errors.0.extensions.code").Str, query)
	}
	require.Equal(t, "UNAVAILABLE", fixture.GetWithExtensions(t, late, clusters, h.Vars{"after": made.Get("*.writeToken").Str}).Get("errors.0.extensions.code").Str)
	redis.Resume()
	late.Await(t, clusters, `{"clusters": {"items": [{"name": "bare"}, {"name": "prod"}], "coverage": {"complete": true}}}`)
	late.Await(t, all, want)
	require.JSONEq(t, `{"cluster": null}`, after(a, late.Query(t, `mutation { clusterRemove(name: "prod") { writeToken } }`, nil), `{ cluster(name: "prod") { name } }`))
}

func TestExportAndImport(t *testing.T) {
	t.Parallel()
	c, redis := fixture.Bare(t), lab.NewRedis(t, lab.RedisOptions{Persistent: true})
	withFile, stateFile := fixture.RegistryFlags(t, c)
	key := withFile[2:4]
	run := func(succeeds bool, says string, args ...[]string) {
		t.Helper()
		p := h.Launch(t, nil, slices.Concat(args...)...)
		require.Equal(t, succeeds, p.Wait() == nil, p.Log())
		require.Contains(t, p.Log(), says)
	}
	const all = `{ cluster(name: "prod") { instanceId state } resourceGroups { id name } }`
	first := h.Start(t, nil, withFile...)
	fixture.SaveCluster(t, first, "Register", "prod", fixture.TokenInput(c, c.Config.BearerToken), "name")
	first.Query(t, `mutation { resourceGroupCreate(name: "<Shop> & café") { writeToken } }`, nil)
	fixture.AwaitState(t, first, "prod", "READY")
	want := first.Query(t, all, nil).Raw
	run(false, "another process", []string{"import", stateFile, "--force"}, withFile[:4])
	first.Kill()

	content, err := os.ReadFile(stateFile)
	require.NoError(t, err)
	saved := []string{"import", h.File(t, "saved.json", "\ufeff"+strings.ReplaceAll(string(content), "\n", "\r\n"))}
	run(false, "--state-key-file", saved, redis.Flags())
	run(false, "wrong key", saved, redis.Flags(), []string{"--state-key-file", h.File(t, "key", strings.Repeat("other", 8))})
	run(false, "damaged", []string{"import", h.File(t, "edited.json", strings.Replace(string(content), "prod", "test", 1))}, redis.Flags(), key)
	require.Zero(t, redis.Client.DBSize(t.Context()).Val())
	run(true, "clusters 1, resource groups 1", saved, redis.Flags(), key)
	run(false, "--force", saved, redis.Flags(), key)

	g := h.Start(t, nil, slices.Concat(withFile[2:], redis.Flags())...)
	g.Await(t, all, want)
	fixture.GetWithExtensions(t, g, all, persistedAs(all))
	g.Query(t, `mutation { resourceGroupCreate(name: "Replaced") { writeToken } }`, nil)
	run(true, "imported", saved, redis.Flags(), key, []string{"--force"})
	g.Await(t, all, want)

	export, copied := filepath.Join(t.TempDir(), "export.json"), []string{"--state-file", filepath.Join(t.TempDir(), "state.json")}
	run(false, "does not exist", []string{"export"}, copied)
	run(true, "persisted queries 1", []string{"export", export}, redis.Flags())
	run(false, "does not exist", []string{"export", export, "--redis-prefix", "empty"}, redis.Flags())
	content, err = os.ReadFile(export)
	require.NoError(t, err)
	require.NotContains(t, string(content), c.Config.BearerToken)
	run(true, "keeps no persisted queries", []string{"import", export}, copied, key)
	h.Start(t, nil, slices.Concat(withFile[2:], copied)...).Await(t, all, want)

	elsewhere := append(redis.Flags(), "--redis-prefix", "elsewhere")
	run(true, "persisted queries 1", []string{"import", export}, elsewhere, key)
	g = h.Start(t, nil, slices.Concat(withFile[2:], elsewhere)...)
	h.Eventually(t, func(t h.T) {
		require.JSONEq(t, want, fixture.GetWithExtensions(t, g, "", persistedAs(all)).Get("data").Raw)
	})
}
