// Package viewtest has the fleets, rights and shortcuts that the tests of the view's packages share.
package viewtest

import (
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
	"github.com/fleetgraph/fleetgraph/internal/view/paging"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

// View returns a view of the fleet with every right.
func View(f *fakefleet.Fleet) *view.View {
	return view.New(f.Store.Snapshot(), view.Options{Columns: Columns(f)})
}

var columns sync.Map

// Columns returns the one cache of columns that all views of a fleet share.
func Columns(f *fakefleet.Fleet) *view.Columns {
	found, _ := columns.LoadOrStore(f, view.NewColumns(f.Store, 64<<20))
	return found.(*view.Columns)
}

// RandomFleet returns random objects of some kinds. All clusters but the first have usage.
func RandomFleet(t *rapid.T, among []*kinds.Kind, clusters ...string) *fakefleet.Fleet {
	f := fakefleet.New(cache.Options{}, clusters...)
	for range fakefleet.Pick(t, 150, 60, 5) {
		f.Mutate(t, among)
	}
	for _, c := range f.Clusters[1:] {
		c.RandomUsage(t)
	}
	return f
}

// Listing is a list that can be paged more than once.
type Listing struct {
	*listing.List
	order paging.Sort
}

// List returns a list that must be valid.
func List(t failer, v *view.View, scope scopes.Scope, filter *filters.Filter, order *paging.Order) *Listing {
	t.Helper()
	l, err := listing.New(v, listing.Request{Scope: scope, Filter: filter, Order: order})
	if err != nil {
		t.Fatalf("list: %v", err)
	}
	sort, _ := paging.Compile(l.Plan, order) // New has checked it.
	return &Listing{l, sort}
}

// Page reads any page of the list.
func (l *Listing) Page(args paging.Args) (*paging.Page, error) {
	pager, err := paging.New(l.Plan, l.order, args)
	if err != nil {
		return nil, err
	}
	return pager.Read(), l.Err()
}

// Get returns an object that must exist.
func Get(t failer, v *view.View, fullName string) view.Object {
	t.Helper()
	o, err := v.LookupFullName(fullName)
	if o == nil {
		t.Fatalf("look up %s: %v", fullName, err)
		return view.Object{}
	}
	return *o
}

// Names returns the full names of a list's matches, sorted.
func Names(l *Listing) []string {
	var found []string
	for o := range l.All() {
		found = append(found, o.Ref().FullName())
	}
	slices.Sort(found)
	return found
}

// WantError requires an error with a code, whose message contains cause.
func WantError(t failer, err error, wantCode, cause string) {
	t.Helper()
	if err == nil || code.Of(err) != wantCode || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got error %v, want %s about %q", err, wantCode, cause)
	}
}

// Confined allows, in each cluster that it names, only some namespaces.
type Confined struct {
	access.Rights
	Allowed map[string][]string
}

// Allows implements [access.Rights].
func (r Confined) Allows(q access.Question, key cache.Key) bool {
	allowed, limited := r.Allowed[q.Cluster]
	return !limited || slices.Contains(allowed, key.Namespace)
}

// Namespaces implements [access.Rights].
func (r Confined) Namespaces(q access.Question) ([]string, bool) {
	return r.Allowed[q.Cluster], true
}

// PutPods gives a cluster two running pods in each namespace, which request and use one byte each.
func PutPods(c *fakefleet.Cluster) {
	used := map[cache.Key]cache.Amount{}
	for _, namespace := range fakefleet.Namespaces {
		for _, name := range []string{"k", "l"} {
			requests := corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1")}}
			c.Put(&corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
				Spec:       corev1.PodSpec{NodeName: "n", Containers: []corev1.Container{{Resources: requests}}},
				Status:     corev1.PodStatus{Phase: corev1.PodRunning},
			})
			used[cache.Key{Namespace: namespace, Name: name}] = fakefleet.Amount(0, 1)
		}
	}
	c.SetUsage(kinds.Pod, used)
}

// AliasedFleet returns clusters that are one server, with the pods of [PutPods].
func AliasedFleet(names ...string) *fakefleet.Fleet {
	f := fakefleet.New(cache.Options{}, names...)
	for _, c := range f.Clusters {
		c.SetServer("https://server.example", "uid")
		PutPods(c)
	}
	return f
}

// Widgets is a custom kind.
var Widgets = cache.Kind{Group: "example.com", Kind: "Widget"}

// FleetServing returns a fleet whose cluster "one" has this catalog.
func FleetServing(catalog *cache.Catalog) *fakefleet.Fleet {
	f := fakefleet.New(cache.Options{}, "one")
	f.Clusters[0].Writer.EditStatus(func(s *cache.ClusterStatus) { s.Catalog = catalog })
	f.Clusters[0].Writer.Commit()
	return f
}

// GapsOf returns the cluster and the reason of each gap.
func GapsOf(c view.Coverage) (gaps []string) {
	for _, g := range c.Gaps {
		gaps = append(gaps, g.Cluster+" "+string(g.Reason))
	}
	return gaps
}

// ManyPods returns a fleet of n pods named from A on, each using more memory than the last.
func ManyPods(n int) *fakefleet.Fleet {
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
