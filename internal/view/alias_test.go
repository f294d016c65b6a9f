package view_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// confined allows, in each cluster that it names, only some namespaces.
type confined struct {
	access.Rights
	namespaces map[string][]string
}

func (r confined) Allows(q access.Question, key cache.Key) bool {
	allowed, limited := r.namespaces[q.Cluster]
	return !limited || slices.Contains(allowed, key.Namespace)
}

func (r confined) Namespaces(q access.Question) ([]string, bool) {
	return r.namespaces[q.Cluster], true
}

// putPods gives a cluster two running pods in each namespace, which request and use one byte each.
func putPods(c *fakefleet.Cluster) {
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

func aliasedFleet(names ...string) *fakefleet.Fleet {
	f := fakefleet.New(cache.Options{}, names...)
	for _, c := range f.Clusters {
		c.SetServer("https://server.example", "uid")
		putPods(c)
	}
	return f
}

// The expected answer is put together from those of single clusters, which no alias affects.
func TestAliasesGiveTheUnionOfTheirOwnAnswers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := aliasedFleet("one", "three", "two")
		rights := confined{access.Everything, map[string][]string{}}
		for _, c := range f.Clusters {
			c.RandomReach(t, kinds.Pod)
			c.SetState(fakefleet.Pick(t, cache.Ready, cache.Ready, cache.Stale), "")
			if allowed := fakefleet.Pick(t, nil, nil, []string{}, []string{"a"}, []string{"a-b", "b"}); allowed != nil {
				rights.namespaces[c.Name] = allowed
			}
		}
		v := view.New(f.Store.Snapshot(), view.Options{Rights: rights})
		pods := func(clusters, namespaces []string, order *view.Order) *view.List {
			return list(t, v, view.All(kinds.Pod), &view.Filter{Clusters: clusters, Namespaces: namespaces}, order)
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
					best, current = names(own), whole
				}
			}
			want, complete = append(want, best...), complete && current
		}
		if asked == nil {
			complete = slices.ContainsFunc(f.Clusters, func(c *fakefleet.Cluster) bool { return pods([]string{c.Name}, nil, nil).Coverage().Complete })
		}

		all := pods(nil, asked, fakefleet.Pick(t, nil, &view.Order{By: view.ByMemoryUsed}))
		require.ElementsMatch(t, want, names(all))
		require.Equal(t, complete, all.Coverage().Complete, "%v", all.Coverage())
		page, err := all.Page(view.Paging{})
		require.NoError(t, err)
		require.Equal(t, []int{len(want), len(want)}, []int{all.Count(), page.Len()})
		if len(want) > 0 {
			require.EqualValues(t, len(want), *all.Usage().Memory().Requests())
			require.EqualValues(t, len(want), *all.Usage().Memory().Used())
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
		f := aliasedFleet("a", "b")
		f.Clusters[0].Writer.EditStatus(func(s *cache.ClusterStatus) {
			s.Profile, s.Identity = cache.Profile{Host: c.host, Source: c.source}, c.identity
		})
		f.Clusters[0].Writer.Commit()
		groups, err := list(t, look(f), view.All(kinds.Pod), nil, nil).GroupBy(view.GroupCluster, nil)
		require.NoError(t, err)
		var got []string
		for _, g := range groups {
			got = append(got, *g.Value)
		}
		require.Equal(t, c.want, got, why)
	}
}

func TestAWriteIsShownOnceEveryAliasShowsIt(t *testing.T) {
	f := aliasedFleet("a", "b")
	key := cache.Key{Namespace: "a", Name: "k"}
	shown := func() bool {
		ok, err := look(f).Shows(view.Write{Ref: view.Ref{Cluster: "b", Kind: kinds.Pod.GroupKind, Key: key}, Deleted: view.AnyUID})
		require.NoError(t, err)
		return ok
	}
	f.Clusters[1].Delete(kinds.Pod, key)
	require.False(t, shown(), "a list still has the pod, under a")
	f.Clusters[0].SetState(cache.Stale, "")
	require.True(t, shown(), "a list is now read from b")
	f.Clusters[0].SetState(cache.Ready, "")
	f.Clusters[0].Delete(kinds.Pod, key)
	require.True(t, shown())
}
