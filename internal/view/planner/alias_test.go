package planner_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/testseed"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
	"github.com/fleetgraph/fleetgraph/internal/view/groups"
	"github.com/fleetgraph/fleetgraph/internal/view/internal/viewtest"
	"github.com/fleetgraph/fleetgraph/internal/view/paging"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
	"github.com/fleetgraph/fleetgraph/internal/view/usage"
)

func TestMain(m *testing.M) {
	testseed.Rapid()
	m.Run()
}

// The expected answer is put together from those of single clusters, which no alias affects.
func TestAliasesGiveTheUnionOfTheirOwnAnswers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := viewtest.AliasedFleet("one", "three", "two")
		rights := viewtest.Confined{Rights: access.Everything, Allowed: map[string][]string{}}
		for _, c := range f.Clusters {
			c.RandomReach(t, kinds.Pod)
			c.SetState(fakefleet.Pick(t, cache.Ready, cache.Ready, cache.Stale), "")
			if allowed := fakefleet.Pick(t, nil, nil, []string{}, []string{"a"}, []string{"a-b", "b"}); allowed != nil {
				rights.Allowed[c.Name] = allowed
			}
		}
		v := view.New(f.Store.Snapshot(), view.Options{Rights: rights})
		pods := func(clusters, namespaces []string, order *paging.Order) *viewtest.Listing {
			return viewtest.List(t, v, scopes.All(kinds.Pod), &filters.Filter{Clusters: clusters, Namespaces: namespaces}, order)
		}
		asked := fakefleet.Pick(t, nil, nil, []string{"a"}, []string{"a", "b"}, fakefleet.Namespaces)

		var want []string
		complete := true
		for _, namespace := range fakefleet.Namespaces {
			if asked != nil && !slices.Contains(asked, namespace) {
				continue
			}
			var best []string
			current := false
			for _, c := range f.Clusters {
				own := pods([]string{c.Name}, []string{namespace}, nil)
				if whole := own.Coverage().Complete; !current && (whole || best == nil) {
					best, current = viewtest.Names(own), whole
				}
			}
			want, complete = append(want, best...), complete && current
		}
		if asked == nil {
			complete = slices.ContainsFunc(f.Clusters, func(c *fakefleet.Cluster) bool { return pods([]string{c.Name}, nil, nil).Coverage().Complete })
		}

		all := pods(nil, asked, fakefleet.Pick(t, nil, &paging.Order{By: paging.ByMemoryUsed}))
		require.ElementsMatch(t, want, viewtest.Names(all))
		require.Equal(t, complete, all.Coverage().Complete, "%v", all.Coverage())
		page, err := all.Page(paging.Args{})
		require.NoError(t, err)
		require.Equal(t, []int{len(want), len(want)}, []int{all.Count(), page.Len()})
		if len(want) > 0 {
			require.EqualValues(t, len(want), *usage.OfPlan(all.Plan).Memory().Requests())
			require.EqualValues(t, len(want), *usage.OfPlan(all.Plan).Memory().Used())
		}
	})
}

func TestWhichClustersAreAliases(t *testing.T) {
	for why, c := range map[string]struct {
		host, identity string
		source         cache.Source
		want           []string
	}{
		"the same server":                {host: "https://server.example", identity: cache.NewIdentity("uid", "authority"), want: []string{"a"}},
		"another spelling of its URL":    {host: "https://Server.example:443/", identity: cache.NewIdentity("uid", "authority"), want: []string{"a"}},
		"credentials that hide the UID":  {host: "https://server.example", identity: cache.NewIdentity("", "authority"), want: []string{"a"}},
		"another cluster behind the URL": {host: "https://server.example", identity: cache.NewIdentity("other", "authority"), want: []string{"a", "b"}},
		"an identity that is not known":  {host: "https://server.example", want: []string{"a", "b"}},
		"another URL":                    {host: "https://copy.example", identity: cache.NewIdentity("uid", "authority"), want: []string{"a", "b"}},
		"a discovered cluster comes last": {
			host: "https://server.example", identity: cache.NewIdentity("uid", "authority"), source: cache.FromSecret, want: []string{"b"},
		},
	} {
		f := viewtest.AliasedFleet("a", "b")
		f.Clusters[0].Writer.EditStatus(func(s *cache.ClusterStatus) {
			s.Config, s.Identity = cache.ClusterConfig{Host: c.host, Source: c.source}, c.identity
		})
		f.Clusters[0].Writer.Commit()
		split, err := groups.Split(viewtest.List(t, viewtest.View(f), scopes.All(kinds.Pod), nil, nil).Plan, groups.ByCluster, nil)
		require.NoError(t, err)
		var got []string
		for _, g := range split {
			got = append(got, *g.Value)
		}
		require.Equal(t, c.want, got, why)
	}
}
