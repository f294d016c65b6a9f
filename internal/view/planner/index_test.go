package planner_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
	"github.com/fleetgraph/fleetgraph/internal/view/internal/viewtest"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

func TestIndexRangesAreMetered(t *testing.T) {
	var many []string
	for i := range 100 {
		many = append(many, strings.Repeat("x", i+1))
	}
	v := view.New(viewtest.ManyPods(1).Store.Snapshot(), view.Options{Budget: 10_000})
	_, err := listing.New(v, listing.Request{Scope: scopes.All(kinds.Pod), Filter: &filters.Filter{Namespaces: many, Nodes: many}})
	viewtest.WantError(t, err, code.LimitExceeded, "units of work")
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
		n := viewtest.List(t, v, scopes.All(kinds.Pod), &filters.Filter{LabelSelector: &selector}, nil).Count()
		if (v.Err() == nil) != affordable || affordable && n != 200 {
			t.Errorf("%s: counted %d, with the error %v", selector, n, v.Err())
		}
	}
}
