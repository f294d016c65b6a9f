package view_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

func randomFilter(t *rapid.T) *view.Filter {
	maybe := func(values ...[]string) []string {
		return fakefleet.Pick(t, append([][]string{nil, nil, nil, nil}, values...)...)
	}
	return &view.Filter{
		Clusters:      maybe([]string{"two", "one", "two"}, []string{"one", "nowhere"}),
		Namespaces:    maybe([]string{"a"}, []string{"b", "a-b", ""}, []string{}),
		Names:         maybe([]string{"m", "k", "n"}),
		Nodes:         maybe([]string{"k"}, []string{"k", "l"}),
		Images:        maybe([]string{"web"}, []string{"web:2", "host:5000/db"}),
		Search:        fakefleet.Pick(t, nil, nil, nil, new("M")),
		LabelSelector: fakefleet.Pick(t, nil, nil, new("app=x"), new("app in (x,y)"), new("app=x,tier=web"), new("app!=x"), new("!tier")),
	}
}

func randomOrder(t *rapid.T) *view.Order {
	by := fakefleet.Pick(t, view.ByMemoryUsed, view.ByCPUUsed, "", view.ByName, view.ByCreatedAt, view.ByRestarts,
		view.ByMemoryRequests, view.ByMemoryPercentOfLimits, view.ByHealth)
	if by == "" {
		return nil
	}
	return &view.Order{By: by, Descending: fakefleet.Pick(t, true, false)}
}

// row is an object's place as the test works it out from what it wrote. NaN is unknown.
type row struct {
	ref   view.Ref
	value float64
}

func holds(set []string, values ...string) bool {
	return set == nil || slices.ContainsFunc(values, func(v string) bool { return slices.Contains(set, v) })
}

func podMatches(f *view.Filter, cluster string, pod *corev1.Pod) bool {
	if f.LabelSelector != nil {
		if selector, _ := labels.Parse(*f.LabelSelector); !selector.Matches(labels.Set(pod.Labels)) {
			return false
		}
	}
	image := pod.Spec.Containers[0].Image
	return holds(f.Clusters, cluster) && holds(f.Namespaces, pod.Namespace) && holds(f.Names, pod.Name) && holds(f.Nodes, pod.Spec.NodeName) &&
		holds(f.Images, image, strings.TrimRight(image, ":12")) && (f.Search == nil || strings.Contains(pod.Name, "m"))
}

func podValue(by view.OrderField, c *fakefleet.Cluster, pod *corev1.Pod) float64 {
	resources, finished := pod.Spec.Containers[0].Resources, pod.Status.Phase == corev1.PodSucceeded
	used, sampled := c.Used[fakefleet.KeyOf(pod)]
	switch sampled = sampled && !finished; {
	case by == view.ByName:
		return float64(slices.Index(fakefleet.Names, pod.Name))
	case by == view.ByCreatedAt:
		return float64(pod.CreationTimestamp.Unix())
	case by == view.ByRestarts:
		return float64(pod.Status.ContainerStatuses[0].RestartCount)
	case by == view.ByHealth:
		health, _ := kinds.Pod.Health(pod)
		return float64(health)
	case by == view.ByMemoryRequests && finished:
		return 0
	case by == view.ByMemoryRequests:
		return resources.Requests.Memory().AsApproximateFloat64()
	case by == view.ByCPUUsed && sampled:
		return used[cache.CPU].Float()
	case by == view.ByMemoryUsed && sampled:
		return used[cache.Memory].Float()
	case by == view.ByMemoryPercentOfLimits && sampled && resources.Limits != nil:
		return used[cache.Memory].Float() / resources.Limits.Memory().AsApproximateFloat64()
	default:
		return math.NaN()
	}
}

func expectedPods(f *fakefleet.Fleet, filter *view.Filter, order *view.Order) (rows []row) {
	o := cmp.Or(order, &view.Order{})
	for _, c := range f.Clusters {
		for _, object := range c.Objects(kinds.Pod) {
			if pod := object.(*corev1.Pod); podMatches(filter, c.Name, pod) {
				rows = append(rows, row{view.Ref{Cluster: c.Name, Kind: kinds.Pod.GroupKind, Key: fakefleet.KeyOf(pod)}, podValue(o.By, c, pod)})
			}
		}
	}
	slices.SortFunc(rows, func(a, b row) int {
		c := cmp.Compare(a.value, b.value) // NaN is least, and must come last
		if o.Descending || math.IsNaN(a.value) || math.IsNaN(b.value) {
			c = -c
		}
		return cmp.Or(c, cmp.Compare(a.ref.Cluster, b.ref.Cluster), cmp.Compare(a.ref.Namespace, b.ref.Namespace), cmp.Compare(a.ref.Name, b.ref.Name))
	})
	return rows
}

// walk pages through a list that is read afresh for each page, and returns its items in the list's order.
func walk(t *rapid.T, read func() *view.List, between func()) (refs []view.Ref) {
	size, backward := fakefleet.Pick(t, 1, 2, 3, 7), fakefleet.Pick(t, false, true)
	paging := view.Paging{First: &size}
	if backward {
		paging = view.Paging{Last: &size}
	}
	for range 1000 {
		page, err := read().Page(paging)
		if err != nil {
			t.Fatal(err)
		}
		var items []view.Ref
		for i := range page.Len() {
			items = append(items, page.Object(i).Ref())
		}
		if backward {
			if refs = append(items, refs...); !page.HasPrevious() {
				return refs
			}
			paging.Before = new(page.Cursor(0))
		} else {
			if refs = append(refs, items...); !page.HasNext() {
				return refs
			}
			paging.After = new(page.Cursor(page.Len() - 1))
		}
		between()
	}
	t.Fatal("paging does not end")
	return nil
}

func TestPagingYieldsEachUnchangedPodOnceAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := randomFleet(t, []*kinds.Kind{kinds.Pod}, "one", "two", "zzz")
		for range 8 {
			filter, order, churn := randomFilter(t), randomOrder(t), fakefleet.Pick(t, false, true)
			stable := expectedPods(f, filter, order)
			if l := list(t, look(f), view.All(kinds.Pod), filter, order); l.Count() != len(stable) {
				t.Fatalf("count %d, want %d", l.Count(), len(stable))
			}
			got := walk(t, func() *view.List { return list(t, look(f), view.All(kinds.Pod), filter, order) }, func() {
				if churn {
					f.Mutate(t, []*kinds.Kind{kinds.Pod})
					now := expectedPods(f, filter, order)
					stable = slices.DeleteFunc(stable, func(r row) bool {
						return !slices.ContainsFunc(now, func(n row) bool { return n.ref == r.ref && cmp.Compare(n.value, r.value) == 0 })
					})
				}
			})
			var want []view.Ref
			for _, r := range stable {
				want = append(want, r.ref)
			}
			if churn {
				got = slices.DeleteFunc(got, func(ref view.Ref) bool { return !slices.Contains(want, ref) })
			}
			if !slices.Equal(got, want) {
				t.Fatalf("order %+v:\n got %v\nwant %v", order, got, want)
			}
		}
	})
}

func TestPagesOfEveryListAddUpToOneBigPage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := look(randomFleet(t, fakefleet.CoreKinds, "one", "two"))
		for _, scope := range []view.Scope{view.Workloads(), view.All(kinds.Node), view.All(kinds.Namespace), view.Clusters(), view.Problems(), view.Search("", nil)} {
			l := list(t, v, scope, fakefleet.Pick(t, nil, randomFilter(t)), randomOrder(t))
			whole, err := l.Page(view.Paging{First: new(view.MaxPageSize)})
			if err != nil || whole.Len() != l.Count() {
				t.Fatalf("%v: the page has %d of %d", err, whole.Len(), l.Count())
			}
			got := walk(t, func() *view.List { return l }, func() {})
			if len(got) != whole.Len() {
				t.Fatalf("paged %d of %d", len(got), whole.Len())
			}
			for i, ref := range got {
				if want := whole.Object(i).Ref(); ref != want {
					t.Fatalf("item %d is %v, want %v", i, ref, want)
				}
			}
		}
	})
}

func manyPods(n int) *fakefleet.Fleet {
	f := fakefleet.New(cache.Options{}, "one")
	used := map[cache.Key]cache.Amount{}
	for i := range n {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: string(rune('A' + i))}}
		f.Clusters[0].Put(pod)
		used[fakefleet.KeyOf(pod)] = fakefleet.Amount(1, int64(i))
	}
	f.Clusters[0].SetUsage(kinds.Pod, used)
	return f
}

func TestPageWindows(t *testing.T) {
	l := list(t, look(manyPods(5)), view.All(kinds.Pod), nil, nil)
	all, _ := l.Page(view.Paging{})
	a, e := new(all.Cursor(0)), new(all.Cursor(4))
	for _, c := range []struct {
		paging         view.Paging
		want           string
		previous, next bool
	}{
		{view.Paging{}, "ABCDE", false, false},
		{view.Paging{First: new(0)}, "", false, true},
		{view.Paging{After: a, Before: e}, "BCD", true, true},
		{view.Paging{After: e}, "", true, false},
		{view.Paging{Last: new(2), Before: e}, "CD", true, true},
		{view.Paging{First: new(4), Last: new(2)}, "CD", true, true},
	} {
		page, err := l.Page(c.paging)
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
	snapshot := manyPods(3000).Store.Snapshot()
	page := func(filter *view.Filter, order *view.Order) error {
		l := list(t, view.New(snapshot, view.Options{Budget: 1000}), view.All(kinds.Pod), filter, order)
		if l.Count(); filter == nil && *l.Usage().CPU().Used() != 3 {
			t.Errorf("3,000 pods of 1m use %v", *l.Usage().CPU().Used())
		}
		_, err := l.Page(view.Paging{First: new(10)})
		return err
	}
	for _, order := range []*view.Order{nil, {By: view.ByMemoryUsed, Descending: true}, {By: view.ByCPUUsed}} {
		if err := page(nil, order); err != nil {
			t.Errorf("order %+v: %v", order, err)
		}
	}
	wantError(t, page(&view.Filter{Search: new("nothing")}, nil), code.LimitExceeded, "1000 units")
}

func TestCountingPaysForTheRunsThatItVisits(t *testing.T) {
	f := fakefleet.New(cache.Options{}, "one")
	for i := range 400 {
		f.Clusters[0].Put(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: fmt.Sprintf("%03d", i), Labels: map[string]string{"half": fmt.Sprint(i / 200), "odd": fmt.Sprint(i % 2)},
		}})
	}
	for selector, affordable := range map[string]bool{"half=1": true, "odd=1": false} {
		v := view.New(f.Store.Snapshot(), view.Options{Budget: 100})
		n := list(t, v, view.All(kinds.Pod), &view.Filter{LabelSelector: &selector}, nil).Count()
		if (v.Err() == nil) != affordable || affordable && n != 200 {
			t.Errorf("%s: counted %d, with the error %v", selector, n, v.Err())
		}
	}
}
