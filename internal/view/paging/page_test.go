package paging_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
	"github.com/fleetgraph/fleetgraph/internal/view/internal/viewtest"
	"github.com/fleetgraph/fleetgraph/internal/view/paging"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
	"github.com/fleetgraph/fleetgraph/internal/view/usage"
)

func TestPageWindows(t *testing.T) {
	l := viewtest.List(t, viewtest.View(viewtest.ManyPods(5)), scopes.All(kinds.Pod), nil, nil)
	all, _ := l.Page(paging.Args{})
	a, e := new(all.Cursor(0)), new(all.Cursor(4))
	for _, c := range []struct {
		args           paging.Args
		want           string
		previous, next bool
	}{
		{paging.Args{}, "ABCDE", false, false},
		{paging.Args{First: new(0)}, "", false, true},
		{paging.Args{After: a, Before: e}, "BCD", true, true},
		{paging.Args{After: e}, "", true, false},
		{paging.Args{Last: new(2), Before: e}, "CD", true, true},
		{paging.Args{First: new(4), Last: new(2)}, "CD", true, true},
	} {
		page, err := l.Page(c.args)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for i := range page.Len() {
			got += page.Object(i).Name
		}
		if got != c.want || page.HasPrevious() != c.previous || page.HasNext() != c.next {
			t.Errorf("got %q, previous %v, next %v; want %+v", got, page.HasPrevious(), page.HasNext(), c)
		}
	}
}

func TestAnIndexedPageCostsThePageAndAScanIsMetered(t *testing.T) {
	snapshot := viewtest.ManyPods(3000).Store.Snapshot()
	page := func(filter *filters.Filter, order *paging.Order) error {
		l := viewtest.List(t, view.New(snapshot, view.Options{Budget: 1000}), scopes.All(kinds.Pod), filter, order)
		l.Count()
		if filter == nil && *usage.OfPlan(l.Plan).CPU().Used() != 3 {
			t.Errorf("3,000 pods of 1m use %v", *usage.OfPlan(l.Plan).CPU().Used())
		}
		_, err := l.Page(paging.Args{First: new(10)})
		return err
	}
	for _, order := range []*paging.Order{nil, {By: paging.ByMemoryUsed, Descending: true}, {By: paging.ByCPUUsed}} {
		if err := page(nil, order); err != nil {
			t.Errorf("order %+v: %v", order, err)
		}
	}
	viewtest.WantError(t, page(&filters.Filter{Search: new("nothing")}, nil), code.LimitExceeded, "1000 units")
}

// ownUsage allows everything, but usage only in the namespace "own".
type ownUsage struct{ access.Rights }

func (ownUsage) Allows(q access.Question, key cache.Key) bool {
	return q.Resource.Group != "metrics.k8s.io" || key.Namespace == "own"
}

func TestWorkDoesNotTellOfHiddenUsage(t *testing.T) {
	work := func(hidden int64) int64 {
		f := fakefleet.New(cache.Options{}, "one")
		used := map[cache.Key]cache.Amount{}
		for i := range 10 {
			for namespace, bytes := range map[string]int64{"own": 50, "other": hidden} {
				key := cache.Key{Namespace: namespace, Name: strconv.Itoa(i)}
				f.Clusters[0].Put(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}})
				used[key] = fakefleet.Amount(0, bytes)
			}
		}
		f.Clusters[0].SetUsage(kinds.Pod, used)
		v := view.New(f.Store.Snapshot(), view.Options{Rights: ownUsage{access.Everything}})
		l := viewtest.List(t, v, scopes.All(kinds.Pod), &filters.Filter{Namespaces: []string{"own"}}, &paging.Order{By: paging.ByMemoryUsed, Descending: true})
		_, err := l.Page(paging.Args{First: new(2)})
		require.NoError(t, err)
		spent, _ := v.Work()
		return spent
	}
	require.Equal(t, work(1), work(100))
}
