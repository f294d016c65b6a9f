package paths_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/graph/paths"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/resolvers"
)

var (
	builtIn = resolvers.NewSchema(resolvers.Options{})
	schema  = paths.NewSchema(builtIn.Table)
)

// fleet is a cluster "east" that holds the built-in objects of a file.
type fleet struct {
	*fakefleet.Fleet
	east *fakefleet.Cluster
	opts view.Options
	// last is the view of the last query.
	last *view.View
}

func newFleet(t testing.TB) *fleet { return fleetOf(t, "testdata/objects.yaml") }

func fleetOf(t testing.TB, file string) *fleet {
	t.Helper()
	f := &fleet{Fleet: fakefleet.New(cache.Options{})}
	f.east = f.Add("east")
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		var meta metav1.TypeMeta
		require.NoError(t, yaml.Unmarshal([]byte(document), &meta))
		if kind := kinds.Lookup(meta.GroupVersionKind().GroupKind()); kind != nil {
			object := kind.New()
			require.NoError(t, yaml.UnmarshalStrict([]byte(document), object))
			f.east.Put(object)
		}
	}
	f.east.SetUsage(kinds.Pod, map[cache.Key]cache.Amount{
		{Namespace: "shop", Name: "web-1"}:   fakefleet.Amount(100, 192<<20),
		{Namespace: "shop", Name: "web-1-a"}: fakefleet.Amount(70, 64<<20),
	})
	return f
}

func (f *fleet) run(t testing.TB, query string) *graphql.Response {
	t.Helper()
	opts := f.opts
	opts.Paths = schema.NewCompiler().Paths
	f.last = view.New(f.Store.Snapshot(), opts)
	ctx, exec := graphql.StartOperationTrace(view.NewContext(t.Context(), f.last)), executor.New(builtIn)
	operation, errs := exec.CreateOperationContext(ctx, &graphql.RawParams{Query: query})
	require.Empty(t, errs, query)
	respond, ctx := exec.DispatchOperation(ctx, operation)
	return respond(ctx)
}

func (f *fleet) data(t testing.TB, query string) string {
	t.Helper()
	response := f.run(t, query)
	require.Empty(t, response.Errors, query)
	require.NoError(t, f.last.Err(), query)
	return string(response.Data)
}

// names returns the names in a list, followed by the reasons for its gaps.
func (f *fleet) names(t testing.TB, list string) string {
	t.Helper()
	var data struct {
		List struct {
			Items    []struct{ Name string }
			Coverage struct{ Gaps []struct{ Reason string } }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(f.data(t, fmt.Sprintf("{ list: %s { items { name } coverage { gaps { reason } } } }", list))), &data))
	var words []string
	for _, item := range data.List.Items {
		words = append(words, item.Name)
	}
	for _, gap := range data.List.Coverage.Gaps {
		words = append(words, gap.Reason)
	}
	return strings.Join(slices.Compact(words), " ")
}

// without is the rights of a user who may read everything but one resource, given as resource.group.
type without struct {
	access.Rights
	hidden string
}

func (r without) Caller() *access.Caller { return new(access.Authorizer).NewCaller(access.Identity{}) }

func (r without) Allows(q access.Question, _ cache.Key) bool {
	return q.Resource.String() != r.hidden
}

func (r without) Namespaces(q access.Question) ([]string, bool) { return nil, r.Allows(q, cache.Key{}) }
