package resolvers_test

import (
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/history"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/resolvers"
)

// fleet is a cluster "east" that holds testdata/objects.yaml.
type fleet struct {
	t      *testing.T
	store  *cache.Store
	east   *cache.Writer
	schema graphql.ExecutableSchema
}

func newFleet(t *testing.T) *fleet {
	t.Helper()
	catalog := &cache.Catalog{Kinds: map[cache.Kind]cache.ServedKind{
		{Group: "argoproj.io", Kind: "Rollout"}: {Version: "v1alpha1", Resource: "rollouts", Namespaced: true},
		{Group: "example.com", Kind: "Widget"}:  {Version: "v1", Resource: "widgets"},
	}}
	f := &fleet{t: t, schema: builtIn, store: cache.NewStore(cache.Options{})}
	f.east = f.store.Add("east", cache.ClusterStatus{
		State: cache.Ready, Version: "v1.34.1", Labels: map[string]string{"env": "prod"}, Catalog: catalog,
	})
	for _, kind := range kinds.BuiltIn() {
		f.east.Replace(kind.GroupKind, nil, cache.TableStatus{State: cache.TableReady})
	}
	for kind := range catalog.Kinds {
		f.east.Replace(kind, nil, cache.TableStatus{State: cache.TableReady})
	}
	f.east.Replace(cache.Kind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}, nil, cache.TableStatus{State: cache.TableReady})
	text, err := os.ReadFile("testdata/objects.yaml")
	must(t, err)
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		f.put(document)
	}
	used := cache.Amount{cache.NewQuantity(resource.MustParse("70m")), cache.NewQuantity(resource.MustParse("64Mi"))}
	f.east.SetSamples(kinds.Pod.GroupKind, cache.NewSamples([]cache.Sample{{
		Key: cache.Key{Namespace: "shop", Name: "web-1-a"}, At: time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC).Unix(),
		Used: used, Containers: []cache.ContainerSample{{Name: "app", Used: used}},
	}}))
	f.east.Commit()
	f.store.SetHistory(history.NewRecorder(history.DefaultRetention, slog.Default()).Record(f.store.Snapshot(), time.Now()))
	return f
}

func (f *fleet) put(document string) {
	f.t.Helper()
	var meta metav1.TypeMeta
	must(f.t, yaml.Unmarshal([]byte(document), &meta))
	kind := kinds.Of(meta.GroupVersionKind().GroupKind())
	object := kind.New()
	must(f.t, yaml.UnmarshalStrict([]byte(document), object))
	record, err := kind.Encode(&cache.Compressor{}, object)
	must(f.t, err)
	f.east.Put(kind.GroupKind, record)
	f.east.Commit()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fleet) run(query string, variables map[string]any) *graphql.Response {
	f.t.Helper()
	return f.runIn(view.New(f.store.Snapshot(), view.Options{}), query, variables)
}

func (f *fleet) runIn(v *view.View, query string, variables map[string]any) *graphql.Response {
	f.t.Helper()
	return execute(f.t, f.schema, v, query, variables)
}

var builtIn = resolvers.NewSchema(resolvers.Options{})

func execute(t *testing.T, schema graphql.ExecutableSchema, v *view.View, query string, variables map[string]any) *graphql.Response {
	t.Helper()
	ctx := graphql.StartOperationTrace(view.NewContext(t.Context(), v))
	exec := executor.New(schema)
	exec.Use(extension.Introspection{})
	operation, errs := exec.CreateOperationContext(ctx, &graphql.RawParams{Query: query, Variables: variables})
	if errs != nil {
		t.Fatalf("%s: %v", query, errs)
	}
	respond, ctx := exec.DispatchOperation(ctx, operation)
	return respond(ctx)
}

// data runs a query that must succeed, and decodes its answer.
func (f *fleet) data(query string, into any) {
	f.t.Helper()
	response := f.run(query, nil)
	if len(response.Errors) > 0 {
		f.t.Fatalf("%s: %v", query, response.Errors)
	}
	must(f.t, json.Unmarshal(response.Data, into))
}

// expect compares a query's answer with want, which is YAML.
func (f *fleet) expect(query, want string) {
	f.t.Helper()
	var got, wanted any
	f.data(query, &got)
	must(f.t, yaml.Unmarshal([]byte(strings.ReplaceAll(want, "\t", " ")), &wanted))
	if !reflect.DeepEqual(got, wanted) {
		gotText, _ := json.Marshal(got)
		wantText, _ := json.Marshal(wanted)
		f.t.Errorf("%s\n got %s\nwant %s", query, gotText, wantText)
	}
}

// expectError checks that a response has one error, with this code and cause.
func (f *fleet) expectError(response *graphql.Response, code, cause string) {
	f.t.Helper()
	var coded interface{ Code() string }
	if len(response.Errors) != 1 || !errors.As(response.Errors[0], &coded) || coded.Code() != code || !strings.Contains(response.Errors[0].Message, cause) {
		f.t.Errorf("errors = %v, want one %s that says %q", response.Errors, code, cause)
	}
}
