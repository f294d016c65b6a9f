package view_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/testseed"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

func TestMain(m *testing.M) {
	testseed.Rapid()
	m.Run()
}

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func look(f *fakefleet.Fleet) *view.View { return view.New(f.Store.Snapshot(), view.Options{}) }

func randomFleet(t *rapid.T, among []*kinds.Kind, clusters ...string) *fakefleet.Fleet {
	f := fakefleet.New(cache.Options{}, clusters...)
	for range fakefleet.Pick(t, 150, 60, 5) {
		f.Mutate(t, among)
	}
	for _, c := range f.Clusters[1:] {
		c.RandomUsage(t)
	}
	return f
}

func list(t failer, v *view.View, scope view.Scope, filter *view.Filter, order *view.Order) *view.List {
	t.Helper()
	l, err := v.List(scope, filter, order)
	if err != nil {
		t.Fatalf("list: %v", err)
	}
	return l
}

func get(t failer, v *view.View, fullName string) view.Object {
	t.Helper()
	o, err := v.LookupFullName(fullName)
	if o == nil {
		t.Fatalf("look up %s: %v", fullName, err)
		return view.Object{}
	}
	return *o
}

// names returns the full names of a list's matches, sorted.
func names(l *view.List) []string {
	var found []string
	for o := range l.All() {
		found = append(found, o.Ref().FullName())
	}
	slices.Sort(found)
	return found
}

func wantError(t failer, err error, code, cause string) {
	t.Helper()
	coded, ok := errors.AsType[interface {
		error
		Code() string
	}](err)
	if !ok || coded.Code() != code || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got error %v, want %s about %q", err, code, cause)
	}
}
