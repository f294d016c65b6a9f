package clusters_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

// createUntilKilled sends the name of each group whose creation is acknowledged.
func createUntilKilled(url, prefix string, acknowledged chan<- string) {
	for i := 0; ; i++ {
		name := fmt.Sprintf("%s-%d", prefix, i)
		// A long description makes each write take longer, so that the kill lands in one.
		query := fmt.Sprintf(`mutation { resourceGroupCreate(name: %q, input: {description: %q}) { resourceGroup { name } } }`, name, strings.Repeat("x", 2000))
		response, err := http.Post(url+"/graphql", "application/json", strings.NewReader(fmt.Sprintf(`{"query": %q}`, query)))
		if err != nil {
			return
		}
		var body bytes.Buffer
		_, _ = body.ReadFrom(response.Body)
		_ = response.Body.Close()
		if gjson.Get(body.String(), "data.*.resourceGroup.name").Str != name {
			return
		}
		acknowledged <- name
	}
}

func TestStateFileOutlastsKills(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	flags, _ := fixture.RegistryFlags(t, c)
	g := h.Start(t, nil, flags...)
	fixture.SaveCluster(t, g, "Register", "prod", fixture.TokenInput(c, c.Config.BearerToken), "name")
	var want []string
	for round := range 15 {
		acknowledged := make(chan string, 1000)
		var writers sync.WaitGroup
		for writer := range 4 {
			writers.Go(func() { createUntilKilled(g.URL, fmt.Sprintf("%d-%d", round, writer), acknowledged) })
		}
		go func() { writers.Wait(); close(acknowledged) }()
		for range 3 {
			name, ok := <-acknowledged
			require.True(t, ok, "no group was created")
			want = append(want, name)
		}
		time.Sleep(time.Duration(round) * 300 * time.Microsecond)
		g.Kill()
		for name := range acknowledged {
			want = append(want, name)
		}
		g = h.Start(t, nil, flags...)
		require.Subset(t, h.Strings(g.Query(t, `{ resourceGroups { name } }`, nil).Get("resourceGroups.#.name")), want)
	}
	fixture.AwaitState(t, g, "prod", "READY")
}

func TestStateFileStopsTheStart(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	flags, path := fixture.RegistryFlags(t, c)
	g := h.Start(t, nil, flags...)
	fixture.SaveCluster(t, g, "Register", "prod", fixture.TokenInput(c, c.Config.BearerToken), "name")
	fixture.RequireNoStart(t, "another process is using it", flags...)
	g.Kill()
	good, err := os.ReadFile(path)
	require.NoError(t, err)

	for _, bad := range []struct {
		content []byte
		flags   []string
		cause   string
	}{
		{good, append(flags[:2:2], "--state-key-file", h.File(t, "key", strings.Repeat("other", 8))), "the wrong key"},
		{good, flags[:2], "name their key with --state-key-file"},
		{good[:len(good)/2], flags, path + ": it is damaged"},
		{[]byte{}, flags, path + ": it is damaged"},
		{bytes.Replace(good, []byte(`"prod"`), []byte(`"prud"`), 1), flags, "checksum"},
		{bytes.Replace(good, []byte(`"format": 1`), []byte(`"format": 2`), 1), flags, "run a newer release"},
	} {
		require.NoError(t, os.WriteFile(path, bad.content, 0o600))
		fixture.RequireNoStart(t, bad.cause, bad.flags...)
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, string(bad.content), string(after))
	}
	require.NoError(t, os.WriteFile(path, good, 0o600))
	fixture.AwaitState(t, h.Start(t, nil, flags...), "prod", "READY")
}

func TestStateFileByDefault(t *testing.T) {
	t.Parallel()
	c, home := fixture.Bare(t), t.TempDir()
	start := func() *h.Gateway { return h.Start(t, []string{"HOME=" + home}, "--kubeconfig", c.Kubeconfig) }
	files := func() []string {
		found, err := filepath.Glob(filepath.Join(home, "*"))
		require.NoError(t, err)
		return found
	}
	const create = `mutation { resourceGroupCreate(name: "a") { errors { code } } }`
	first, second := start(), start()
	require.Empty(t, files())
	require.Equal(t, " NOT_ENABLED", strings.Join(h.Strings(first.Query(t, fixture.ClusterMutation("Register", ""),
		h.Vars{"name": "a", "input": fixture.TokenInput(c, "t")}).Get("payload.errors.0.[field,code]")), " "))
	require.Equal(t, "[]", first.Query(t, create, nil).Get("*.errors").Raw)
	require.NotEmpty(t, files())
	require.Equal(t, "UNAVAILABLE", second.Query(t, create, nil).Get("*.errors.0.code").Str)
	start().Await(t, `{ resourceGroups { name } }`, `{"resourceGroups": [{"name": "a"}]}`)
}
